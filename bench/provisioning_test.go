package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

// BenchmarkCheckProvisioning checks deployments of 100 containers. Applying them is timed in test/provision, which has the hosts.
func BenchmarkCheckProvisioning(b *testing.B) {
	for _, size := range sizes(1, 10) {
		b.Run(size.name, func(b *testing.B) {
			dir := b.TempDir()
			for number := range size.units {
				testkit.Write(b, filepath.Join(dir, fmt.Sprint(number, ".yaml")), provisioningDeployment(number))
			}
			race(b, size.runs, davit(b, "check", dir))
		})
	}
}

// provisioningDeployment has 100 containers in 4 VMs.
func provisioningDeployment(number int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `apiVersion: provision.davit.dev/v1
kind: MultiTierDeployment
metadata:
  name: stack%[1]d
spec:
  name: stack%[1]d
  parent_vms: [one]
  networks:
  - name: app
    subnet: 10.%[1]d.0.0/24
  volumes: []
  nested_vms:
`, number)
	for vm := range 4 {
		fmt.Fprintf(&text, "  - name: vm%d\n    parent_vm: one\n    cpu: 8\n    memory_mb: 16384\n    networks: [app]\n", vm)
	}
	text.WriteString("  containers:\n")
	for container := range 100 {
		fmt.Fprintf(&text, `  - name: service%[1]d
    image: example.com/shop/service%[1]d
    tag: "1.2"
    parent_vm: vm%[2]d
    cpu_millicores: 250
    networks: [app]
    expose_ports:
    - container: 8080
      host: %[3]d
    environment:
      MODE: production
`, container, container%4, 9000+container)
	}
	return text.String()
}
