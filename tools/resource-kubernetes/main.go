// Command resource-kubernetes serves pulumi-kubernetes's provider. Upstream's
// own main embeds generated files that its Go module leaves out, so this one
// reads their sources from beside the executable.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version"
)

func main() {
	provider.Serve("kubernetes", version.Version, readSibling("schema.json"), readSibling("terraform-mapping.json"))
}

func readSibling(name string) []byte {
	self, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	content, err := os.ReadFile(filepath.Join(filepath.Dir(self), name))
	if err != nil {
		log.Fatal(err)
	}
	return content
}
