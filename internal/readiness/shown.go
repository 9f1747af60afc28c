package readiness

import "encoding/json"

// StatusJSON is an object's status as it may be shown, or nil if it has none.
// In that of a built-in kind only messages are free text.
func StatusJSON(o Fields, redact func(string) string) []byte {
	if o["status"] == nil {
		return nil
	}
	custom := !Builtin(o.GVK().Group)
	var shown func(key string, value any) any
	shown = func(key string, value any) any {
		switch value := value.(type) {
		case string:
			if custom || key == "message" {
				return redact(value)
			}
		case []any:
			items := make([]any, len(value))
			for i, item := range value {
				items[i] = shown(key, item)
			}
			return items
		case map[string]any:
			fields := make(map[string]any, len(value))
			for name, item := range value {
				// A container's last words may hold any Secret of its pod. They are shown as a cause, once those are known.
				if custom || name != "message" || key != "terminated" && key != "waiting" {
					fields[name] = shown(name, item)
				}
			}
			return fields
		}
		return value
	}
	status, _ := json.Marshal(shown("status", o["status"])) // it came from JSON
	return status
}
