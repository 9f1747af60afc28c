// Command davit checks, applies and explains Kubernetes deployments.
package main

import (
	"os"

	"davit.dev/davit/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
