package terraform

import (
	"fmt"
	"slices"
	"strings"
)

// DataSourceName names the data source of a kind as metio/k8s does.
func DataSourceName(group, version, kind string) string {
	if group != "" {
		group = snakeCase(group) + "_"
	}
	return "k8s_" + group + snakeCase(kind) + "_" + version + "_manifest"
}

// snakeCase starts a word at a capital that follows a small letter or a digit,
// or that has a small letter after it. All other signs become underscores.
func snakeCase(name string) string {
	out := make([]byte, 0, len(name)+4)
	for i, r := range name {
		switch {
		case 'A' <= r && r <= 'Z':
			if i > 0 && (small(name[i-1]) || digit(name[i-1]) || i+1 < len(name) && small(name[i+1])) {
				out = append(out, '_')
			}
			out = append(out, byte(r)-'A'+'a')
		case r < 0x80 && (small(byte(r)) || digit(byte(r))):
			out = append(out, byte(r))
		default:
			out = append(out, '_')
		}
	}
	return string(out)
}

func small(c byte) bool { return 'a' <= c && c <= 'z' }
func digit(c byte) bool { return '0' <= c && c <= '9' }

// attributeName names a field, before clashes with its siblings are settled.
func attributeName(field string, topLevel bool) string {
	name := strings.TrimPrefix(field, "-")
	switch {
	case name == "":
		name = "unnamed"
	case name[0] == '$':
		name = "Dollar" + name[1:]
	case digit(name[0]):
		name = [...]string{"Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine"}[name[0]-'0'] + name[1:]
	}
	name = snakeCase(strings.ReplaceAll(strings.ReplaceAll(name, "URL", "Url"), "CIDR", "Cidr"))
	if topLevel && reserved(name) {
		return "k8s_" + name
	}
	return name
}

// reserved reports whether Terraform or the provider has its own use for a name in a data block.
func reserved(name string) bool {
	switch name {
	case "_", "connection", "count", "depends_on", "for_each", "lifecycle", "locals", "provider", "provisioner", YAML, JSON:
		return true
	}
	return false
}

// distinct leaves each name to its first holder, and numbers the later ones
// from 2, passing over numbers that would take a name from someone else.
func distinct(names []string) []string {
	names = slices.Clone(names)
	last := make(map[string]int, len(names))
	for _, name := range names {
		last[name] = 0
	}
	for i, name := range names {
		number := last[name] + 1
		for taken := number > 1; taken; {
			names[i] = fmt.Sprintf("%s_%d", name, number)
			if _, taken = last[names[i]]; taken {
				number++
			}
		}
		last[name] = number
	}
	return names
}
