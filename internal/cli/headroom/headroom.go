// Package headroom spaces out garbage collections while the heap is small: the
// linked packages' initialization would set off several, and so would every few
// files of a check. It imports nothing, so it is initialized before them.
package headroom

// Ballast counts as live heap but is never touched, so it takes no memory.
var Ballast = make([]byte, 24<<20)
