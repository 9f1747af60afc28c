package ui

// Explains reports whether a closed view has left the causes of the object with this label on the screen.
func Explains(view View, label string) bool {
	live, ok := view.(*liveView)
	if !ok {
		return false
	}
	live.Lock()
	defer live.Unlock()
	for r := range live.frame(true).choose(&live.board) {
		if r.label == label {
			return true
		}
	}
	return false
}
