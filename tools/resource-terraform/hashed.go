package main

import (
	"context"
	"slices"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"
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

// importedHash is for a hash that an import has made an input, as it does an EC2 instance's userdata. Where that is ignored, the provider sees none.
type importedHash struct {
	pulumirpc.ResourceProviderServer
	input string
}

func (h importedHash) hide(ignored []string, olds, news *structpb.Struct) {
	if news.GetFields()[h.input] != nil && slices.Contains(ignored, h.input) {
		delete(olds.GetFields(), h.input)
		delete(news.GetFields(), h.input)
		// The bridge's record of the state's exact form no longer fits it.
		delete(olds.GetFields(), "__pulumi_raw_state_delta")
	}
}

func (h importedHash) Diff(ctx context.Context, request *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	h.hide(request.GetIgnoreChanges(), request.GetOlds(), request.GetNews())
	return h.ResourceProviderServer.Diff(ctx, request)
}

func (h importedHash) Update(ctx context.Context, request *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	h.hide(request.GetIgnoreChanges(), request.GetOlds(), request.GetNews())
	return h.ResourceProviderServer.Update(ctx, request)
}
