package main

// As in cmd/davit, this saves the 30 MB of symbols that would be exported for Go plugins.

// #cgo LDFLAGS: -Wl,--no-export-dynamic
import "C"
