// Package provider is the Pulumi resource provider of the local cloud.
package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

// Serve answers the engine until that ends this process, or is itself killed.
func Serve(ctx context.Context, engine string) error {
	engineGone := make(chan bool)
	if err := rpcutil.Healthcheck(ctx, engine, 5*time.Second, func() { close(engineGone) }); err != nil {
		return err
	}
	server, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{Cancel: engineGone, Init: func(s *grpc.Server) error {
		pulumirpc.RegisterResourceProviderServer(s, provider{})
		return nil
	}})
	if err != nil {
		return err
	}
	fmt.Println(server.Port)
	return <-server.Done
}

// provider leaves diffs and secrets to the engine, which compares inputs and keeps secret ones secret.
type provider struct {
	pulumirpc.UnimplementedResourceProviderServer
}

func (provider) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: localcloud.Version}, nil
}

func (provider) Configure(context.Context, *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	return &pulumirpc.ConfigureResponse{}, nil
}

func (provider) Check(_ context.Context, req *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	return &pulumirpc.CheckResponse{Inputs: req.GetNews()}, nil
}

func (provider) Diff(context.Context, *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_UNKNOWN}, nil
}

func (provider) Create(ctx context.Context, req *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	id, outputs, err := put(ctx, req.GetType(), req.GetProperties())
	return &pulumirpc.CreateResponse{Id: id, Properties: outputs}, err
}

func (provider) Update(ctx context.Context, req *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	_, outputs, err := put(ctx, req.GetType(), req.GetNews())
	return &pulumirpc.UpdateResponse{Properties: outputs}, err
}

func (provider) Read(_ context.Context, req *pulumirpc.ReadRequest) (*pulumirpc.ReadResponse, error) {
	outputs, err := read(req.GetType(), req.GetId())
	if outputs == nil {
		return &pulumirpc.ReadResponse{}, err
	}
	return &pulumirpc.ReadResponse{Id: req.GetId(), Properties: outputs, Inputs: req.GetInputs()}, err
}

func (provider) Delete(ctx context.Context, req *pulumirpc.DeleteRequest) (*emptypb.Empty, error) {
	cluster, name := splitID(req.GetId())
	return &emptypb.Empty{}, localcloud.Do(ctx, kinds[req.GetType()].remove(cluster, name))
}

func put(ctx context.Context, token string, inputs *structpb.Struct) (string, *structpb.Struct, error) {
	kind, known := kinds[token]
	if !known {
		return "", nil, fmt.Errorf("%s is not a resource of the local cloud", token)
	}
	text, err := inputs.MarshalJSON()
	if err != nil {
		return "", nil, err
	}
	request, name, err := kind.put(text)
	if err != nil {
		return "", nil, err
	}
	if err := localcloud.Do(ctx, request); err != nil {
		return "", nil, err
	}
	id := strings.TrimSuffix(string(request.Cluster)+"/"+name, "/")
	outputs, err := read(token, id)
	if outputs == nil && err == nil {
		err = fmt.Errorf("%s is missing, although the helper reported no error", id)
	}
	return id, outputs, err
}

// read returns nil for a resource that is gone.
func read(token, id string) (*structpb.Struct, error) {
	outputs, err := kinds[token].read(splitID(id))
	if outputs == nil || err != nil {
		return nil, err
	}
	text, err := json.Marshal(outputs)
	if err != nil {
		return nil, err
	}
	var converted structpb.Struct
	return &converted, converted.UnmarshalJSON(text)
}

func splitID(id string) (localcloud.Cluster, string) {
	cluster, name, _ := strings.Cut(id, "/")
	return localcloud.Cluster(cluster), name
}
