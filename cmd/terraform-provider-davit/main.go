// Command terraform-provider-davit is the Terraform and OpenTofu provider that renders typed manifests.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"davit.dev/davit/internal/gen/terraform"
	_ "davit.dev/davit/internal/headroom"
	"davit.dev/davit/internal/tfprovider"
)

func main() {
	provider := tfprovider.New(context.Background(), filepath.SplitList(os.Getenv("DAVIT_CRDS")))
	if err := tf6server.Serve(terraform.Address, func() tfprotov6.ProviderServer { return provider }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}
