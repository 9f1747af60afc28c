package main

// Kustomize imports Go's plugin package. With cgo, that makes the linker export
// every symbol for plugins to use, in over 30 MB of tables, and davit loads
// none. Without cgo there are no such tables, and this file is left out.

// #cgo LDFLAGS: -Wl,--no-export-dynamic
import "C"
