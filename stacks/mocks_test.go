package stacks

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"go.yaml.in/yaml/v3"
)

// These tests see what the program declares to an empty cloud. `make test-clouds` has real APIs judge it.

const projectID = "project"

// emptyClouds answers the SDKs' few reads on loopback, and serves a checksum for every download.
func emptyClouds(t *testing.T) (mirror string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch action := r.FormValue("Action"); {
		case action == "GetCallerIdentity":
			_, _ = io.WriteString(w, "<r><GetCallerIdentityResult><Account>123456789012</Account></GetCallerIdentityResult></r>")
		case action != "":
			_, _ = fmt.Fprintf(w, "<r><%sResult/></r>", action)
		case strings.Contains(r.URL.Path, ".sha256"):
			_, _ = io.WriteString(w, strings.Repeat("ab", 32))
		case strings.HasSuffix(r.URL.Path, "/auth/tokens"):
			var catalog []string
			for _, kind := range []string{"compute", "network", "load-balancer"} {
				catalog = append(catalog, fmt.Sprintf(`{"type": %q, "endpoints": [{"interface": "public", "region": "one", "url": "http://%s/v2.0/"}]}`, kind, r.Host))
			}
			w.WriteHeader(http.StatusCreated)
			_, _ = fmt.Fprintf(w, `{"token": {"project": {"id": %q}, "catalog": [%s]}}`, projectID, strings.Join(catalog, ","))
		case strings.HasSuffix(r.URL.Path, "/"):
			_, _ = io.WriteString(w, `{"versions": [{"id": "v2.0", "status": "CURRENT"}]}`)
		default:
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"OS_CLOUD": "", "OS_AUTH_URL": server.URL + "/v3", "OS_USERNAME": "test", "OS_PASSWORD": "test", "OS_PROJECT_NAME": "test", "OS_REGION_NAME": "",
	} {
		t.Setenv(name, value)
	}
	return server.URL
}

// declared is a resource or a call. A resource's id is its kind and name.
type declared struct {
	token, name string
	inputs      map[string]any
}

func (d declared) kind() string { return d.token[strings.LastIndex(d.token, ":")+1:] }
func (d declared) id() string   { return d.kind() + " " + d.name }

func (d declared) text(key string) string {
	text, _ := d.inputs[key].(string)
	return text
}

// engine keeps stashes from one run to the next, as state does.
type engine struct {
	mutex            sync.Mutex
	stashes          map[string]resource.PropertyValue
	resources, calls []declared
	account          string
}

func revealed(properties resource.PropertyMap) map[string]any {
	var reveal func(resource.PropertyValue) (any, bool)
	reveal = func(value resource.PropertyValue) (any, bool) {
		if value.IsSecret() {
			return value.SecretValue().Element.MapRepl(nil, reveal), true
		}
		return nil, false
	}
	return properties.MapRepl(nil, reveal)
}

func (e *engine) NewResource(args pulumi.MockResourceArgs) (string, resource.PropertyMap, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	one, outputs := declared{args.TypeToken, args.Name, revealed(args.Inputs)}, args.Inputs.Copy()
	if one.kind() == "Stash" {
		if _, kept := e.stashes[args.Name]; !kept {
			e.stashes[args.Name] = args.Inputs["input"]
		}
		outputs["output"] = e.stashes[args.Name]
		return one.id(), outputs, nil
	}
	e.resources = append(e.resources, one)
	maps.Copy(outputs, resource.NewPropertyMapFromMap(map[string]any{
		"arn": one.id(), "dnsName": one.text("name") + "-0123456789abcdef.elb.eu-west-1.amazonaws.com", "latestVersion": 1,
		"allFixedIps": []any{"10.0.64.9"}, "vipAddress": "10.0.0.9", "vipPortId": "vip", "address": "203.0.113.9",
	}))
	return one.id(), outputs, nil
}

func (e *engine) Call(args pulumi.MockCallArgs) (resource.PropertyMap, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	call := declared{token: args.Token, inputs: revealed(args.Args)}
	e.calls = append(e.calls, call)
	return resource.NewPropertyMapFromMap(map[string]any{
		"id": "found", "name": map[bool]string{true: "eu-west-1", false: "example.org"}[call.kind() == "getRegion"], "zoneId": "Z1",
		"accountId": e.account, "arn": "arn:aws:iam::1:root", "projectId": strings.Replace(e.account, "123456789012", projectID, 1),
		"names":   []any{"eu-west-1d", "eu-west-1c", "eu-west-1b", "eu-west-1a", "nova"},
		"imageId": "ami-1", "architecture": "x86_64", "supportedArchitectures": []any{"x86_64"}, "rootDeviceName": "/dev/sda1",
		"disk": 10, "mtu": 1450, "ids": []any{"subnet"}, "networkId": "network", "cidr": "10.0.0.0/24",
	}), nil
}

func newEngine() *engine {
	return &engine{stashes: map[string]resource.PropertyValue{}, account: "123456789012"}
}

// run takes the keys in YAML, without their namespace.
func (e *engine) run(mirror, keys string) error {
	var tree map[string]any
	if err := yaml.Unmarshal([]byte(keys+"\nkubernetes: {version: 1.34.3}\ndownloads: {baseUrl: "+mirror+"}"), &tree); err != nil {
		return err
	}
	config := map[string]string{}
	for key, value := range tree {
		text, _ := json.Marshal(value)
		config[namespace+":"+key] = strings.Trim(string(text), `"`)
	}
	e.resources, e.calls = nil, nil
	return pulumi.RunErr(Run, pulumi.WithMocks("slipway", "shop", e), func(info *pulumi.RunInfo) { info.Config = config })
}

func (e *engine) all(kind string) []declared {
	return slices.DeleteFunc(slices.Clone(e.resources), func(d declared) bool { return d.kind() != kind })
}

// find returns the resource of a kind whose name has the part.
func (e *engine) find(kind, part string) declared {
	all := e.all(kind)
	return all[slices.IndexFunc(all, func(d declared) bool { return strings.Contains(d.name, part) })]
}
