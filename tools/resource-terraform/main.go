// Command resource-terraform stands in for Pulumi's aws and openstack plugins. It serves
// the real Terraform provider that lies beside it, under the official plugin's tokens.
// It is called pulumi-resource-NAME, in a folder called resource-NAME-VERSION.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	goplugin "github.com/hashicorp/go-plugin"
	"github.com/pulumi/pulumi-terraform-bridge/v3/dynamic/internal/shim/run"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/proto"
	pf "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge/info"
	"github.com/pulumi/pulumi/pkg/v3/resource/provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

func main() {
	// The engine kills this process, and the Terraform provider is told to die with the thread that started it.
	runtime.LockOSThread()
	err := serve(context.Background())
	goplugin.CleanupClients()
	if err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context) error {
	folder, name := filepath.Dir(os.Args[0]), strings.TrimPrefix(filepath.Base(os.Args[0]), "pulumi-resource-")
	official, known := packages[name]
	if !known {
		return fmt.Errorf("there is no table of tokens for %q", name)
	}
	terraform, err := run.LocalProvider(ctx, filepath.Join(folder, "terraform-provider-"+name))
	if err != nil {
		return err
	}
	described := info.Provider{
		P: proto.New(ctx, terraform), Name: name, Version: strings.TrimPrefix(filepath.Base(folder), "resource-"+name+"-v"),
		MetadataInfo: info.NewProviderMetadata(nil),
		Resources:    map[string]*info.Resource{}, DataSources: map[string]*info.DataSource{},
	}
	for terraformName, token := range official.resources {
		described.Resources[name+"_"+terraformName] = &info.Resource{Tok: tokens.Type(name + ":" + token), Fields: official.fields[terraformName]}
	}
	for terraformName, token := range official.functions {
		described.DataSources[name+"_"+terraformName] = &info.DataSource{Tok: tokens.ModuleMember(name + ":" + token)}
	}
	return provider.Main(name, func(host *provider.HostClient) (pulumirpc.ResourceProviderServer, error) {
		server, err := pf.NewProviderServer(ctx, host, described, pf.ProviderMetadata{PackageSchema: []byte("{}")})
		switch name {
		case "openstack":
			server = hashed{server, "userData"}
		case "aws":
			server = importedHash{server, "userData"}
		}
		return strict{server, described}, err
	})
}
