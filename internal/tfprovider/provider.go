// Package tfprovider serves version 6 of Terraform's plugin protocol. Its data
// sources render manifests and check them; it has no resources and needs no cluster.
package tfprovider

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"davit.dev/davit/internal/gen/terraform"
)

// Provider is a tfprotov6.ProviderServer.
type Provider struct {
	// Terraform calls these only for what the schema declares, and it declares none.
	tfprotov6.ResourceServer
	tfprotov6.EphemeralResourceServer
	tfprotov6.FunctionServer

	workspace func() (*workspace, []*tfprotov6.Diagnostic)
	// configured tells planning from validating, for which Terraform starts another process.
	configured atomic.Bool
}

// New returns a provider for the working directory, which also knows the CRDs in crdPaths.
func New(ctx context.Context, crdPaths []string) *Provider {
	p := &Provider{workspace: sync.OnceValues(func() (*workspace, []*tfprotov6.Diagnostic) { return load(ctx, crdPaths) })}
	// Every run needs it, and the handshake leaves a core idle.
	go p.workspace()
	return p
}

// capabilities lets Terraform fetch the schema once, though it starts the provider for each phase.
func capabilities() *tfprotov6.ServerCapabilities {
	return &tfprotov6.ServerCapabilities{GetProviderSchemaOptional: true}
}

// GetMetadata lists the data sources.
func (p *Provider) GetMetadata(context.Context, *tfprotov6.GetMetadataRequest) (*tfprotov6.GetMetadataResponse, error) {
	w, problems := p.workspace()
	response := &tfprotov6.GetMetadataResponse{ServerCapabilities: capabilities(), Diagnostics: problems}
	if w != nil {
		response.DataSources = []tfprotov6.DataSourceMetadata{{TypeName: terraform.DynamicName}}
		for name := range w.catalog.All() {
			response.DataSources = append(response.DataSources, tfprotov6.DataSourceMetadata{TypeName: name})
		}
	}
	return response, nil
}

// GetProviderSchema describes every data source.
func (p *Provider) GetProviderSchema(context.Context, *tfprotov6.GetProviderSchemaRequest) (*tfprotov6.GetProviderSchemaResponse, error) {
	w, problems := p.workspace()
	response := &tfprotov6.GetProviderSchemaResponse{
		ServerCapabilities: capabilities(), Diagnostics: problems,
		Provider: &tfprotov6.Schema{Block: &tfprotov6.SchemaBlock{Description: "Typed Kubernetes manifests, checked as the API server would."}},
	}
	if w != nil {
		response.DataSourceSchemas, response.Diagnostics = schemas(w.catalog, maxSchemaBytes)
	}
	return response, nil
}

// ValidateDataResourceConfig checks as much of an object as is known.
func (p *Provider) ValidateDataResourceConfig(
	ctx context.Context, request *tfprotov6.ValidateDataResourceConfigRequest,
) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	d, problems := p.draft(request.TypeName, request.Config)
	if d != nil {
		problems = d.check(ctx)
		if !p.configured.Load() {
			problems = append(problems, d.checkDefinition(ctx)...)
		}
	}
	return &tfprotov6.ValidateDataResourceConfigResponse{Diagnostics: problems}, nil
}

// ReadDataSource renders an object. Terraform validates the final values just before it reads.
func (p *Provider) ReadDataSource(_ context.Context, request *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	d, problems := p.draft(request.TypeName, request.Config)
	if d == nil {
		return &tfprotov6.ReadDataSourceResponse{Diagnostics: problems}, nil
	}
	state, err := d.state()
	if err != nil {
		return &tfprotov6.ReadDataSourceResponse{Diagnostics: failure("Cannot render the manifest", err)}, nil
	}
	return &tfprotov6.ReadDataSourceResponse{State: state}, nil
}

// ValidateProviderConfig has nothing to check.
func (*Provider) ValidateProviderConfig(
	_ context.Context, request *tfprotov6.ValidateProviderConfigRequest,
) (*tfprotov6.ValidateProviderConfigResponse, error) {
	return &tfprotov6.ValidateProviderConfigResponse{PreparedConfig: request.Config}, nil
}

// ConfigureProvider takes no settings, since schemas are needed before it is called.
func (p *Provider) ConfigureProvider(context.Context, *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	p.configured.Store(true)
	return &tfprotov6.ConfigureProviderResponse{}, nil
}

// StopProvider has nothing to stop: the protocol server cancels the calls under way.
func (*Provider) StopProvider(context.Context, *tfprotov6.StopProviderRequest) (*tfprotov6.StopProviderResponse, error) {
	return &tfprotov6.StopProviderResponse{}, nil
}

// GetResourceIdentitySchemas lists none.
func (*Provider) GetResourceIdentitySchemas(
	context.Context, *tfprotov6.GetResourceIdentitySchemasRequest,
) (*tfprotov6.GetResourceIdentitySchemasResponse, error) {
	return &tfprotov6.GetResourceIdentitySchemasResponse{}, nil
}

// GetFunctions lists none.
func (*Provider) GetFunctions(context.Context, *tfprotov6.GetFunctionsRequest) (*tfprotov6.GetFunctionsResponse, error) {
	return &tfprotov6.GetFunctionsResponse{}, nil
}
