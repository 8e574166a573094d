package localcloud

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const requestTimeout = 3 * time.Minute

// Request is one change that takes root. Exactly one of its actions is set.
type Request struct {
	Cluster Cluster `json:"cluster"`

	PutNetwork *NetworkState  `json:"putNetwork,omitempty"`
	PutGroup   *SecurityGroup `json:"putGroup,omitempty"`
	PutMachine *MachineState  `json:"putMachine,omitempty"`
	SetRecord  *[2]string     `json:"setRecord,omitempty"`

	DeleteNetwork bool   `json:"deleteNetwork,omitempty"`
	DeleteGroup   string `json:"deleteGroup,omitempty"`
	DeleteMachine string `json:"deleteMachine,omitempty"`

	// DetachMachine takes a server out of the load balancer.
	DetachMachine string `json:"detachMachine,omitempty"`
	// Start starts whatever of the cluster is stopped, as after the host's reboot.
	Start bool `json:"start,omitempty"`
	// StopMachine cuts a machine's power, and keeps its disk.
	StopMachine string `json:"stopMachine,omitempty"`
}

// Do has the request carried out by `slipway-local privileged`, through sudo unless this is root.
func Do(ctx context.Context, request Request) error {
	helper, err := findHelper()
	if err != nil {
		return err
	}
	// On standard input, because a machine's userdata is secret.
	input, err := json.Marshal(request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	words := []string{helper, "privileged"}
	if os.Geteuid() != 0 {
		words = append([]string{"sudo", "--non-interactive"}, words...)
	}
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Stdin, command.WaitDelay = bytes.NewReader(input), time.Second
	output, err := command.CombinedOutput()
	switch message := strings.TrimSpace(string(output)); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("waiting for the local cloud's helper: %w", ctx.Err())
	case strings.HasPrefix(message, "sudo:") || errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("the local cloud needs root to make network namespaces, mounts and containers; run `sudo -v` and try again (%w: %s)", err, message)
	default:
		return fmt.Errorf("%s (%w)", message, err)
	}
}

// Helper is the path of the slipway-local program. When it is empty, PATH is searched.
var Helper string

func findHelper() (string, error) {
	if Helper != "" {
		return Helper, nil
	}
	path, err := exec.LookPath(Package)
	if err != nil {
		return "", fmt.Errorf("the local cloud needs the %s program on PATH; `make tools` builds it into .slipway/bin: %w", Package, err)
	}
	return path, nil
}
