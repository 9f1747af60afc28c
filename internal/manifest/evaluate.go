package manifest

// IsProgram reports whether a file is Pkl or Nickel, which must be run to be read.
func IsProgram(path string) bool { return extension(path) == ".pkl" || extension(path) == ".ncl" }
