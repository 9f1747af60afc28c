package controlplane

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// LinkedVersion is the release of Kubernetes in go.mod.
const LinkedVersion = "1.37.2"

// Versions lists the releases that the linked code can emulate, oldest first.
func Versions() []string { return []string{"1.34", "1.35", "1.36", "1.37"} }

// parseVersion reduces a version such as v1.34.3 to one of Versions.
func parseVersion(version string) (string, error) {
	match := regexp.MustCompile(`^v?(\d+\.\d+)(\.\d+.*)?$`).FindStringSubmatch(cmp.Or(version, LinkedVersion))
	if match == nil || !slices.Contains(Versions(), match[1]) {
		return "", fmt.Errorf("the built-in control plane cannot be Kubernetes %q: choose from %s", version, strings.Join(Versions(), ", "))
	}
	return match[1], nil
}
