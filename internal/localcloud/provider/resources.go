package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/internal/localcloud/mirror"
)

// kind is one type of resource. Within a cluster each has a name, except the network.
type kind interface {
	put(inputs []byte) (request localcloud.Request, name string, err error)
	// read returns the outputs, or nil.
	read(cluster localcloud.Cluster, name string) (map[string]string, error)
	remove(cluster localcloud.Cluster, name string) localcloud.Request
}

var kinds = map[string]kind{
	localcloud.NetworkType:       network{},
	localcloud.SecurityGroupType: securityGroup{},
	localcloud.MachineType:       machine{},
}

type network struct{}

func (network) put(inputs []byte) (localcloud.Request, string, error) {
	folder, err := localcloud.MirrorFolder()
	state := localcloud.NetworkState{Mirror: folder, Owner: localcloud.Owner{UID: uint32(os.Getuid()), GID: uint32(os.Getgid())}}
	err = errors.Join(err, json.Unmarshal(inputs, &state.Network))
	return localcloud.Request{Cluster: localcloud.Cluster(state.Cluster), PutNetwork: &state}, "", err
}

func (network) read(cluster localcloud.Cluster, _ string) (map[string]string, error) {
	state, err := cluster.Network()
	if state == nil {
		return nil, err
	}
	return map[string]string{"endpoint": state.Endpoint()}, nil
}

func (network) remove(cluster localcloud.Cluster, _ string) localcloud.Request {
	return localcloud.Request{Cluster: cluster, DeleteNetwork: true}
}

type securityGroup struct{}

func (securityGroup) put(inputs []byte) (localcloud.Request, string, error) {
	var group localcloud.SecurityGroup
	err := json.Unmarshal(inputs, &group)
	return localcloud.Request{Cluster: localcloud.Cluster(group.Cluster), PutGroup: &group}, group.Name, err
}

func (securityGroup) read(cluster localcloud.Cluster, name string) (map[string]string, error) {
	group, err := cluster.Group(name)
	if group == nil {
		return nil, err
	}
	return map[string]string{"name": group.Name}, nil
}

func (securityGroup) remove(cluster localcloud.Cluster, name string) localcloud.Request {
	return localcloud.Request{Cluster: cluster, DeleteGroup: name}
}

type machine struct{}

func (machine) put(inputs []byte) (localcloud.Request, string, error) {
	var state localcloud.MachineState
	if err := json.Unmarshal(inputs, &state.Machine); err != nil {
		return localcloud.Request{}, "", err
	}
	folder, err := localcloud.MirrorFolder()
	if err == nil {
		state.Image, err = mirror.Store(folder).MachineImage()
	}
	if err != nil {
		return localcloud.Request{}, "", fmt.Errorf("there is no machine image; run `make mirror`: %w", err)
	}
	return localcloud.Request{Cluster: localcloud.Cluster(state.Cluster), PutMachine: &state}, state.Name, nil
}

func (machine) read(cluster localcloud.Cluster, name string) (map[string]string, error) {
	state, err := cluster.Machine(name)
	if state == nil {
		return nil, err
	}
	return map[string]string{"instanceId": state.ID, "address": state.Address.String()}, nil
}

func (machine) remove(cluster localcloud.Cluster, name string) localcloud.Request {
	return localcloud.Request{Cluster: cluster, DeleteMachine: name}
}
