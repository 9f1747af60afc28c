// Command davit checks, applies and explains Kubernetes deployments.
package main

import (
	"os"

	"davit.dev/davit/internal/cli"
	"davit.dev/davit/internal/controlplane"
	"davit.dev/davit/internal/controlplane/server"
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == controlplane.ChildCommand {
		os.Exit(server.Main(os.Args[2]))
	}
	os.Exit(cli.Main())
}
