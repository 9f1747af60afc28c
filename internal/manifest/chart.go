package manifest

import (
	"fmt"
	"path/filepath"
	"strings"

	"davit.dev/davit/internal/diag"
)

func isChart(dir string) bool { return exists(dir, "Chart.yaml") }

// chartOf returns the chart that a file is a template or a setting of, or "".
func chartOf(path string) string {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if (name == "Chart.yaml" || strings.HasPrefix(name, "values")) && isChart(dir) {
		return dir
	}
	return templatesOf(dir)
}

// templatesOf returns the chart whose templates are in or above a directory, or "".
func templatesOf(dir string) string {
	for dir = filepath.Clean(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == "templates" && isChart(filepath.Dir(dir)) {
			return filepath.Dir(dir)
		}
	}
	return ""
}

func helmAdvice(chart string) string {
	if strings.ContainsAny(chart, " \t\n'\"$`\\;&|<>()*?[]{}~#!") {
		chart = diag.ShellQuote(chart)
	}
	return fmt.Sprintf("render it first:\n  helm template %s | davit check -", chart)
}
