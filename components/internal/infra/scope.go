package infra

import (
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Scope is where resources are declared: below the cluster, or below a pool.
type Scope struct {
	Ctx    *pulumi.Context
	Prefix string
	// Common are the options that all of them take.
	Common pulumi.ResourceOption
}

// NewScope takes what Through returns.
func NewScope(ctx *pulumi.Context, prefix string, provider pulumi.ResourceOption, opts []pulumi.ResourceOption) Scope {
	return Scope{ctx, prefix, pulumi.Composite(provider, pulumi.Composite(opts...))}
}

// Name returns a name in Pulumi.
func (s Scope) Name(parts ...string) string { return s.Prefix + "-" + strings.Join(parts, "-") }

// After is Common, for a resource that must wait for others.
func (s Scope) After(resources ...pulumi.Resource) pulumi.ResourceOption {
	return pulumi.Composite(s.Common, pulumi.DependsOn(resources))
}

// Through sends look-ups and resources through the cluster's provider, wherever a pool is declared. Nil is the default one.
func (c Cluster) Through(provider pulumi.ProviderResource) pulumi.ResourceOrInvokeOption {
	if provider == nil {
		return pulumi.Parent(c.Parent)
	}
	return pulumi.Provider(provider)
}
