package cluster

import (
	"strings"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/readiness"
)

// Kubectl spells a kubectl command for a person to paste into a shell. The namespace may be empty.
func Kubectl(namespace string, args ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._:,="
	if namespace != "" {
		args = append([]string{"-n", namespace}, args...)
	}
	words := []string{"kubectl"}
	for _, word := range args {
		// The names of some kinds, such as Roles, may hold anything.
		if strings.Trim(word, plain) != "" {
			word = diag.ShellQuote(word)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// DescribeCommand is the command that shows the object and its events.
func (at Address) DescribeCommand() string {
	kind := strings.ToLower(at.Kind)
	if !readiness.Builtin(at.Group) {
		kind += "." + at.Group
	}
	return Kubectl(at.Namespace, "describe", kind, at.Name)
}
