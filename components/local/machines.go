package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
	"github.com/slipway-iac/slipway/internal/localcloud"
)

// consoleSize is as much as EC2 keeps.
const consoleSize = 64 << 10

// machines reads the cluster's folder, which takes no root, so a preview asks for none.
type machines struct{ cluster localcloud.Cluster }

func (m machines) List(context.Context) ([]rollout.Machine, error) {
	states, err := m.cluster.Machines()
	if err != nil {
		return nil, err
	}
	list := make([]rollout.Machine, len(states))
	for i, state := range states {
		running, err := m.cluster.Running(state.Name)
		if err != nil {
			return nil, err
		}
		list[i] = rollout.Machine{Name: state.Name, ID: state.ID, Address: state.Address.String(), Created: state.Created, Stopped: !running}
		if err := json.Unmarshal([]byte(state.Tags), &list[i].Tags); err != nil {
			return nil, fmt.Errorf("reading the tags of %s: %w", state.Name, err)
		}
	}
	return list, nil
}

func (m machines) End(ctx context.Context, machine rollout.Machine) error {
	return localcloud.Do(ctx, localcloud.Request{Cluster: m.cluster, DeleteMachine: machine.Name})
}

func (m machines) Detach(ctx context.Context, machine rollout.Machine) error {
	return localcloud.Do(ctx, localcloud.Request{Cluster: m.cluster, DetachMachine: machine.Name})
}

// Sweep finds nothing: no controller can make anything in the local cloud.
func (machines) Sweep(context.Context) (infra.Swept, error) { return infra.Swept{}, nil }

func (m machines) Console(_ context.Context, machine rollout.Machine) (string, error) {
	log, err := os.Open(m.cluster.MachinePath(machine.Name, "console.log"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer func() { _ = log.Close() }()
	info, err := log.Stat()
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.NewSectionReader(log, max(0, info.Size()-consoleSize), consoleSize))
	return string(text), err
}

func (m machines) Endpoint(context.Context) (string, error) {
	network, err := m.cluster.Network()
	if network == nil {
		return "", errors.Join(fmt.Errorf("local cluster %s has no network", m.cluster), err)
	}
	return network.Endpoint(), nil
}

// Records is the first thing that a run reads, and so the place to say that the whole cloud is off.
func (m machines) Records(context.Context) (map[string]string, error) {
	records, err := m.cluster.Records()
	if len(records) == 0 {
		return records, err
	}
	if running, err := m.cluster.GatewayRunning(); !running {
		return nil, errors.Join(fmt.Errorf("the local cluster is stopped, as after a reboot; run `%s start %s`", localcloud.Package, m.cluster), err)
	}
	return records, nil
}

func (m machines) SetRecord(ctx context.Context, key, value string) error {
	return localcloud.Do(ctx, localcloud.Request{Cluster: m.cluster, SetRecord: &[2]string{key, value}})
}
