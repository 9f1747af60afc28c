package manifest

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
)

// confineNickel refuses a program that imports data from outside its project.
// Nickel would read any file as text, but imports are constants, so they can be found beforehand.
func confineNickel(path string) *failure {
	searchPath := filepath.SplitList(os.Getenv("NICKEL_IMPORT_PATH"))
	roots := append([]string{projectRoot(path)}, searchPath...)
	seen := map[string]bool{path: true}
	for queue := []string{path}; len(queue) > 0; queue = queue[1:] {
		for _, found := range nickelImports(queue[0]) {
			if found.obscure {
				return found.refuse("davit cannot tell which file this imports", "write the path as a plain string, without escapes")
			}
			for _, dir := range append([]string{filepath.Dir(queue[0])}, searchPath...) {
				target := filepath.Join(dir, found.path)
				if filepath.IsAbs(found.path) {
					target = filepath.Clean(found.path)
				}
				if _, err := os.Stat(target); err != nil {
					continue
				}
				plainCode := found.format == "" && filepath.Ext(target) == ".ncl" && filepath.Ext(config.RealPath(target)) == ".ncl"
				if !plainCode && !slices.ContainsFunc(roots, func(root string) bool { return inProject(root, target) }) {
					return found.refuse("this imports data from outside the project", "copy the file in, or add its directory to NICKEL_IMPORT_PATH")
				}
				if found.mayBeCode() && !seen[target] {
					seen[target], queue = true, append(queue, target)
				}
			}
		}
	}
	return nil
}

type nickelImport struct {
	// format is what follows `as`, or "".
	path, format string
	obscure      bool
	at           diag.Position
}

func (i nickelImport) refuse(message, fix string) *failure {
	return &failure{message: message, fix: fix, places: []diag.Position{i.at}}
}

func (i nickelImport) mayBeCode() bool {
	if i.format != "" {
		return !slices.Contains([]string{"'Text", "'Json", "'Yaml", "'Toml"}, i.format)
	}
	return !slices.Contains([]string{".txt", ".json", ".yaml", ".yml", ".toml"}, filepath.Ext(i.path))
}

// nickelImports also finds what only looks like an import, in a comment or a string.
func nickelImports(path string) (found []nickelImport) {
	source, _ := readFile(path) // Nickel reports a file that it cannot read.
	const gap = `(?:\s|#[^\n]*\n)*`
	syntax := regexp.MustCompile(`^import` + gap + `(?:"([^"\\]*)"(?:` + gap + `as` + gap + `('\w*))?|("[^"\\]*\\|m%))`)
	line := 1
	for offset := 0; ; offset++ {
		next := bytes.Index(source[offset:], []byte("import"))
		if next < 0 {
			return found
		}
		line += bytes.Count(source[offset:offset+next], []byte("\n"))
		offset += next
		if match := syntax.FindSubmatch(source[offset:]); match != nil {
			at := diag.Position{File: path, Line: line, Column: offset - bytes.LastIndexByte(source[:offset], '\n')}
			found = append(found, nickelImport{string(match[1]), string(match[2]), match[3] != nil, at})
		}
	}
}

// projectRoot is a file's repository; failing that, the working directory if it holds the file, or else the file's own.
func projectRoot(path string) string {
	if top, found := config.WorkTree(filepath.Dir(path)); found {
		return top
	}
	if inProject(".", path) {
		return "."
	}
	return filepath.Dir(path)
}

// inProject leaves out Git's own files, where CI systems keep tokens.
func inProject(root, path string) bool {
	relative, err := filepath.Rel(config.RealPath(root), config.RealPath(path))
	return err == nil && filepath.IsLocal(relative) && !slices.Contains(strings.Split(filepath.ToSlash(relative), "/"), ".git")
}
