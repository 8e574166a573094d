package main

import (
	"context"
	"slices"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// hashed is for an input of which a resource's state has only a hash, as it has of a Nova server's userdata. The official
// plugin sees that in the provider's code. Over the wire the bridge cannot: it would take the hash for the input, and hash it again.
type hashed struct {
	pulumirpc.ResourceProviderServer
	input string
}

// The engine has already put the old input in the place of an ignored one.
func (h hashed) without(ignored []string) []string {
	return slices.DeleteFunc(ignored, func(name string) bool { return name == h.input })
}

func (h hashed) Diff(ctx context.Context, request *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	request.IgnoreChanges = h.without(request.GetIgnoreChanges())
	return h.ResourceProviderServer.Diff(ctx, request)
}

func (h hashed) Update(ctx context.Context, request *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	request.IgnoreChanges = h.without(request.GetIgnoreChanges())
	return h.ResourceProviderServer.Update(ctx, request)
}

func (h hashed) Read(ctx context.Context, request *pulumirpc.ReadRequest) (*pulumirpc.ReadResponse, error) {
	response, err := h.ResourceProviderServer.Read(ctx, request)
	if given, inputs := request.GetInputs().GetFields()[h.input], response.GetInputs().GetFields(); given != nil && inputs[h.input] != nil {
		inputs[h.input] = given
	}
	return response, err
}
