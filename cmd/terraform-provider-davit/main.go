// Command terraform-provider-davit is the Terraform and OpenTofu provider that renders typed manifests.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"davit.dev/davit/internal/gen/terraform"
	_ "davit.dev/davit/internal/headroom"
	"davit.dev/davit/internal/tfprovider"
)

func main() {
	// Otherwise the SDK traces every call, for Terraform to parse and throw away.
	if !slices.ContainsFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TF_LOG") }) {
		_ = os.Setenv("TF_LOG_SDK", "off") // The name and the value are valid.
	}
	provider := tfprovider.New(context.Background(), filepath.SplitList(os.Getenv("DAVIT_CRDS")))
	if err := tf6server.Serve(terraform.Address, func() tfprotov6.ProviderServer { return provider }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}
