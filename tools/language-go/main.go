// Command language-go is a minimal Pulumi language host for Go programs, for
// machines that have no official CLI. It builds a program and runs it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

// The SDK exits with this code after it has logged its error to the engine.
const exitAlreadyReported = 32

type host struct {
	pulumirpc.UnimplementedLanguageRuntimeServer
	engine string
}

func main() {
	engine, engineGone := os.Args[len(os.Args)-1], make(chan bool)
	if err := rpcutil.Healthcheck(context.Background(), engine, 5*time.Second, func() { close(engineGone) }); err != nil {
		log.Fatal(err)
	}
	server, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{
		Cancel: engineGone,
		Init: func(s *grpc.Server) error {
			pulumirpc.RegisterLanguageRuntimeServer(s, &host{engine: engine})
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.Port)
	if err := <-server.Done; err != nil {
		log.Fatal(err)
	}
}

func (*host) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{}, nil
}

// GetRequiredPackages names none: the engine finds each plugin on PATH when it is first used.
func (*host) GetRequiredPackages(context.Context, *pulumirpc.GetRequiredPackagesRequest) (*pulumirpc.GetRequiredPackagesResponse, error) {
	return &pulumirpc.GetRequiredPackagesResponse{}, nil
}

func (h *host) Run(ctx context.Context, req *pulumirpc.RunRequest) (*pulumirpc.RunResponse, error) {
	scratch, err := os.MkdirTemp("", "pulumi-go-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	binary, err := executable(ctx, req.GetInfo(), scratch)
	if err != nil {
		return &pulumirpc.RunResponse{Error: err.Error()}, nil
	}
	program := exec.CommandContext(ctx, binary, req.GetArgs()...)
	program.Dir = req.GetPwd()
	program.Stdout, program.Stderr = os.Stdout, os.Stderr
	if program.Env, err = h.environment(req); err != nil {
		return nil, err
	}
	if err := program.Run(); err != nil {
		var exit *exec.ExitError
		if errors.As(err, &exit) && exit.ExitCode() == exitAlreadyReported {
			return &pulumirpc.RunResponse{Bail: true}, nil
		}
		return &pulumirpc.RunResponse{Error: "running the program: " + err.Error()}, nil
	}
	return &pulumirpc.RunResponse{}, nil
}

// executable honours the runtime options binary and buildTarget, as the official host does.
func executable(ctx context.Context, info *pulumirpc.ProgramInfo, scratch string) (string, error) {
	option := func(name string) string {
		path := info.GetOptions().GetFields()[name].GetStringValue()
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(info.GetRootDirectory(), path)
	}
	if binary := option("binary"); binary != "" {
		return binary, nil
	}
	target := option("buildTarget")
	if target == "" {
		target = filepath.Join(scratch, "program")
	}
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", target, ".")
	build.Dir = info.GetProgramDirectory()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the program: %w\n%s", err, output)
	}
	return target, nil
}

func (h *host) environment(req *pulumirpc.RunRequest) ([]string, error) {
	config, err := json.Marshal(req.GetConfig())
	if err != nil {
		return nil, err
	}
	secretKeys, err := json.Marshal(req.GetConfigSecretKeys())
	if err != nil {
		return nil, err
	}
	return append(os.Environ(),
		pulumi.EnvOrganization+"="+req.GetOrganization(),
		pulumi.EnvProject+"="+req.GetProject(),
		pulumi.EnvPulumiRootDirectory+"="+req.GetInfo().GetRootDirectory(),
		pulumi.EnvStack+"="+req.GetStack(),
		pulumi.EnvConfig+"="+string(config),
		pulumi.EnvConfigSecretKeys+"="+string(secretKeys),
		pulumi.EnvDryRun+"="+strconv.FormatBool(req.GetDryRun()),
		pulumi.EnvParallel+"="+strconv.Itoa(int(req.GetParallel())),
		pulumi.EnvMonitor+"="+req.GetMonitorAddress(),
		pulumi.EnvEngine+"="+h.engine,
	), nil
}
