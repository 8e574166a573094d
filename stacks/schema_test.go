package stacks

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"
)

type schemaType struct {
	Type                 string
	Ref                  string `json:"$ref"`
	Items                *schemaType
	AdditionalProperties *schemaType
	Properties           map[string]schemaType
	Required             []string
}

type schemaResource struct {
	InputProperties, Properties map[string]schemaType
	RequiredInputs              []string
}

type schema struct {
	Provider  schemaResource
	Resources map[string]schemaResource
	Functions map[string]struct{ Inputs, Outputs schemaType }
	Types     map[string]schemaType
}

func (s schema) faults(path string, value any, want schemaType) (faults []string) {
	if token, isRef := strings.CutPrefix(want.Ref, "#/types/"); isRef {
		want = s.Types[token]
	}
	has := "nothing"
	switch value := value.(type) {
	case string:
		has = "string"
	case bool:
		has = "boolean"
	case float64:
		has = map[bool]string{true: "integer", false: "number"}[value == math.Trunc(value)]
	case []any:
		for has = "array"; want.Items != nil && len(value) > 0; value = value[1:] {
			faults = append(faults, s.faults(path+"[]", value[0], *want.Items)...)
		}
	case map[string]any:
		has, faults = "object", s.fieldFaults(path, value, want)
	}
	if has != want.Type {
		faults = append(faults, fmt.Sprintf("%s is %s, and the schema has %q", path, has, want.Type))
	}
	return faults
}

func (s schema) fieldFaults(path string, fields map[string]any, want schemaType) (faults []string) {
	for key, field := range fields {
		wanted := want.Properties[key]
		if want.AdditionalProperties != nil {
			wanted = *want.AdditionalProperties
		}
		faults = append(faults, s.faults(path+"."+key, field, wanted)...)
	}
	for _, key := range want.Required {
		if fields[key] == nil {
			faults = append(faults, path+"."+key+" is required")
		}
	}
	return faults
}

func readSchema(t *testing.T) (s schema) {
	// The path holds the version that the code names.
	version := regexp.MustCompile(`providerVersion = "(.*)"`).FindStringSubmatch(source(t, "register.go"))[1]
	text, err := os.ReadFile("../../shared/data/pulumi-openstack-v" + version + ".schema.json")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("../shared/data is not beside this checkout")
	}
	if err := json.Unmarshal(text, &s); err != nil {
		t.Fatal(err)
	}
	s.Resources["pulumi:providers:openstack"] = s.Provider
	return s
}

func source(t *testing.T, name string) string {
	text, err := os.ReadFile("../components/openstack/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// everyOption holds stacks that, between them, use all of components/openstack.
func everyOption(t *testing.T) []string {
	authority, _, err := cert.GenerateSelfSignedCertKey("ca", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	const id = "00000000-0000-0000-0000-000000000000"
	const common = "cloud: openstack\ntags: {a: b}\ndns: {zone: example.org}\nfirewall: {apiFrom: [192.0.2.7], sshFrom: ['::/0']}\n" +
		"nodes: {machineType: large, image: debian, zones: [nova], keyPair: ops, publicIp: true, securityGroups: [default, " + id + "]}\n" +
		"nodePools: {control: {roles: [controlplane, etcd], rootVolume: {size: 9, type: ssd}}, workers: {}}\n"
	return []string{
		common + fmt.Sprintf("network: {dnsServers: [192.0.2.53]}\nopenstack: {caCert: %q, region: one, floatingNetwork: public, floatingSubnet: low}", authority),
		common + "network: {existing: {networkId: network}}\nopenstack: {floatingNetwork: " + id + ", floatingSubnet: " + id + "}",
		common + "openstack: {loadBalancer: none, volumeZone: nova, apiFloatingIp: 203.0.113.9, antiAffinity: hard}",
	}
}

func TestOpenStackMatchesTheOfficialSchema(t *testing.T) {
	s, mirror, used := readSchema(t), emptyClouds(t), map[string]bool{}
	for _, keys := range everyOption(t) {
		e := newEngine()
		if err := e.run(mirror, keys); err != nil {
			t.Fatal(err)
		}
		for _, d := range slices.Concat(e.resources, e.calls) {
			if !strings.Contains(d.token, "openstack") {
				continue
			}
			used[d.token] = true
			want := s.Functions[d.token].Inputs
			if r, isResource := s.Resources[d.token]; isResource {
				want = schemaType{Type: "object", Properties: r.InputProperties, Required: r.RequiredInputs}
			}
			for _, fault := range s.faults(d.token, d.inputs, want) {
				t.Error(fault)
			}
		}
	}
	for _, token := range regexp.MustCompile(`openstack:\w+/\w+:\w+`).FindAllString(source(t, "resources.go")+source(t, "functions.go"), -1) {
		if !used[token] {
			t.Errorf("no stack of this test uses %s", token)
		}
	}
	t.Logf("%d tokens", len(used))
}

// A token's type is followed by those of its nested inputs and its outputs. This covers the fields that no stack sets.
func TestOpenStackFieldsAreInTheOfficialSchema(t *testing.T) {
	s, fields := readSchema(t), 0
	parts := regexp.MustCompile(`(?s)type \w+ struct \{\n(.*?)\n\}\n(?:\nfunc [^"]*"(.*?)")?`).FindAllStringSubmatch(source(t, "resources.go")+source(t, "functions.go"), -1)
	kinds := map[string]string{"string": "string", "pulumi.StringInput": "string", "pulumi.StringOutput": "string", "int": "integer", "bool": "boolean", "pulumi.StringMap": "object"}
	var known []map[string]schemaType
	for _, part := range parts {
		if token := part[2]; token != "" {
			r, f := s.Resources[token], s.Functions[token]
			known = []map[string]schemaType{r.InputProperties, f.Inputs.Properties, r.Properties, f.Outputs.Properties}
			for _, property := range r.InputProperties {
				if property.Items != nil {
					known = append(known, s.Types[strings.TrimPrefix(property.Items.Ref, "#/types/")].Properties)
				}
			}
		}
		for _, field := range regexp.MustCompile(`\*?(\S+) +.pulumi:"(\w+)"`).FindAllStringSubmatch(part[1], -1) {
			kind, isScalar := kinds[field[1]]
			if fields++; !isScalar {
				kind = "array"
			}
			if !slices.ContainsFunc(known, func(properties map[string]schemaType) bool { return properties[field[2]].Type == kind }) {
				t.Errorf("the schema has no %s %s in or after %q", kind, field[2], part[2])
			}
		}
	}
	if fields < 100 {
		t.Errorf("only %d fields were read", fields)
	}
}
