package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge/info"
	shim "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"
)

// strict refuses inputs that the bridge would silently drop, because it spells their names differently.
type strict struct {
	pulumirpc.ResourceProviderServer
	described info.Provider
}

func (s strict) Check(ctx context.Context, request *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	for name, r := range s.described.Resources {
		if r.Tok == resource.URN(request.GetUrn()).Type() {
			if err := checkNames(request.GetNews(), s.described.P.ResourcesMap().Get(name), r.Fields); err != nil {
				return nil, err
			}
		}
	}
	return s.ResourceProviderServer.Check(ctx, request)
}

func (s strict) Invoke(ctx context.Context, request *pulumirpc.InvokeRequest) (*pulumirpc.InvokeResponse, error) {
	for name, source := range s.described.DataSources {
		if string(source.Tok) == request.GetTok() {
			if err := checkNames(request.GetArgs(), s.described.P.DataSourcesMap().Get(name), nil); err != nil {
				return nil, err
			}
		}
	}
	return s.ResourceProviderServer.Invoke(ctx, request)
}

func checkNames(inputs *structpb.Struct, block shim.Resource, fields map[string]*info.Schema) error {
	properties, err := plugin.UnmarshalProperties(inputs, plugin.MarshalOptions{SkipNulls: true})
	if err != nil {
		return err
	}
	if unknown := unknownNames(resource.NewProperty(properties), block, fields, ""); len(unknown) > 0 {
		return fmt.Errorf("the Terraform provider has no input called %s", strings.Join(unknown, " or "))
	}
	return nil
}

func unknownNames(value resource.PropertyValue, block shim.Resource, fields map[string]*info.Schema, path string) []string {
	var unknown []string
	if value.IsArray() {
		for _, item := range value.ArrayValue() {
			unknown = append(unknown, unknownNames(item, block, fields, path)...)
		}
	}
	if !value.IsObject() {
		return unknown
	}
	known := map[string]string{}
	for name := range block.Schema().Range {
		known[tfbridge.TerraformToPulumiNameV2(name, block.Schema(), fields)] = name
	}
	for key, inner := range value.ObjectValue() {
		name, isKnown := known[string(key)]
		if !isKnown {
			if !resource.IsInternalPropertyKey(key) {
				unknown = append(unknown, path+string(key))
			}
		} else if nested, isBlock := block.Schema().Get(name).Elem().(shim.Resource); isBlock {
			unknown = append(unknown, unknownNames(inner, nested, nil, path+string(key)+".")...)
		}
	}
	return unknown
}
