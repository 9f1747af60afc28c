package gen

import "sync"

// formatPatterns gives the outline of common string formats. Each takes all
// that the server takes; the server alone knows that February has no 30th.
var formatPatterns = sync.OnceValue(func() map[string]string {
	const (
		date  = `[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])`
		octet = `0*(?:25[0-5]|2[0-4][0-9]|1?[0-9]{1,2})`
		ipv4  = `(?:` + octet + `\.){3}` + octet
		group = `0*[0-9A-Fa-f]{1,4}`
		tail  = `(?:` + group + `|` + ipv4 + `)`
		ipv6  = `(?:(?:` + group + `:){6}(?:` + group + `:` + group + `|` + ipv4 + `)|` +
			`(?:` + group + `(?::` + group + `){0,6})?::(?:(?:` + group + `:){0,6}` + tail + `)?)`
		hex = `[0-9A-Fa-f]`
	)
	return map[string]string{
		"byte":      `^[A-Za-z0-9+/=\r\n]*$`,
		"date":      `^` + date + `$`,
		"date-time": `^` + date + `[Tt][0-9]{2}:[0-9]{2}:[0-9]{2}`,
		"ipv4":      `^(?:[0-9A-Fa-f:]*:)?` + ipv4 + `$`,
		"ipv6":      `^` + ipv6 + `$`,
		"cidr":      `^(?:` + ipv4 + `|` + ipv6 + `)/[0-9]+$`,
		"uuid":      `^` + hex + `{8}(?:-?` + hex + `{4}){3}-?` + hex + `{12}$`,
	}
})

// FormatPattern is an RE2 expression for a string format, or "" if only the server can check it.
func FormatPattern(format string) string { return formatPatterns()[format] }
