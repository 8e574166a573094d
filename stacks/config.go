// Package stacks turns a stack's configuration into a cluster: it reads the
// keys, reports every fault, runs the components and exports their outputs.
package stacks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/aws"
	"github.com/slipway-iac/slipway/components/local"
	"github.com/slipway-iac/slipway/components/openstack"
)

// namespace prefixes every top-level key.
const namespace = "slipway"

// config is a stack's keys.
type config struct {
	Cloud                  string `yaml:"cloud"`
	components.ClusterArgs `yaml:",inline"`
	Local                  local.Args     `yaml:"local,omitempty"`
	AWS                    aws.Args       `yaml:"aws,omitempty"`
	OpenStack              openstack.Args `yaml:"openstack,omitempty"`
}

// clouds is the one place that knows them all.
var clouds = map[string]func(config) components.Cloud{
	"local":     func(c config) components.Cloud { return local.New(c.Local) },
	"aws":       func(c config) components.Cloud { return aws.New(c.AWS) },
	"openstack": func(c config) components.Cloud { return openstack.New(c.OpenStack) },
}

// Stack is a configuration that has passed every check that needs no state.
type Stack struct {
	*components.Blueprint
	// Skipped lists the paths of encrypted values, which only Pulumi can read.
	Skipped []string

	config config
}

// load checks a tree of top-level keys, without their namespace. Findings that were made on the way join its own.
func load(stackName string, keys *yaml.Node, earlier components.Findings) (*Stack, error) {
	var c config
	d := decoder{findings: earlier}
	d.decode(keys, reflect.ValueOf(&c).Elem(), "")
	c.Name, c.Cloud = cmp.Or(c.Name, stackName), strings.ToLower(c.Cloud)

	if newCloud, built := clouds[c.Cloud]; built {
		c.ClusterArgs.Cloud = newCloud(c)
	} else if c.Cloud != "" {
		d.add("cloud", fmt.Sprintf("%q", c.Cloud), "is not known; use local, aws or openstack")
	}
	for name, section := range fieldsOf(reflect.ValueOf(c)) {
		if _, isCloud := clouds[name]; isCloud && name != c.Cloud && c.ClusterArgs.Cloud != nil && !section.IsZero() {
			d.add(name, "", "does not apply to cloud "+c.Cloud+"; remove it")
		}
	}

	blueprint, err := components.NewBlueprint(c.ClusterArgs)
	var checked components.Findings
	if err != nil && !errors.As(err, &checked) {
		return nil, err
	}
	// A value that could not be read has been reported, or skipped. Its absence is no second fault.
	unread := slices.Clone(d.skipped)
	for _, finding := range d.findings {
		unread = append(unread, finding.Path)
	}
	findings := slices.Concat(d.findings, slices.DeleteFunc(slices.Clone(checked), func(f components.Finding) bool {
		return slices.ContainsFunc(unread, func(path string) bool { return within(f.Path, path) })
	}))
	slices.SortStableFunc(findings, func(a, b components.Finding) int { return strings.Compare(a.Path, b.Path) })
	switch {
	case len(findings) > 0:
		return nil, slices.Compact(findings)
	case err != nil:
		return nil, components.Findings{{Path: checked[0].Path, Problem: "is encrypted, and needed for the checks; use `pulumi preview`, or store it in plain text"}}
	}
	return &Stack{Blueprint: blueprint, Skipped: d.skipped, config: c}, nil
}

func within(path, parent string) bool { return path == parent || strings.HasPrefix(path, parent+".") }

// EffectiveJSON returns the configuration with its defaults applied. It holds no secret.
func (s *Stack) EffectiveJSON() ([]byte, error) {
	effective := s.config
	effective.ClusterArgs = s.Args
	if s3 := effective.Etcd.Snapshots.S3; s3 != nil {
		s3 = new(*s3)
		s3.AccessKey, s3.SecretKey = masked{}, masked{}
		effective.Etcd.Snapshots.S3 = s3
	}
	if link, _, isSigned := strings.Cut(effective.Etcd.RestoreFrom, "?"); isSigned {
		effective.Etcd.RestoreFrom = link + "?" + secretMark
	}
	text, err := yaml.Marshal(effective)
	if err != nil {
		return nil, err
	}
	var tree any
	if err := yaml.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	return json.MarshalIndent(tree, "", "  ")
}
