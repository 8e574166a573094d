package stacks

import (
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"go.yaml.in/yaml/v3"

	"github.com/slipway-iac/slipway/components"
)

// loadFromEngine reads and checks the configuration that Pulumi gave the program.
func loadFromEngine(ctx *pulumi.Context) (*Stack, error) {
	d := decoder{findings: misreadInFile(ctx)}
	keys := &yaml.Node{Kind: yaml.MappingNode}
	for _, fullKey := range configKeys(ctx) {
		owner, key, _ := strings.Cut(fullKey, ":")
		if text, isSet := ctx.GetConfig(fullKey); isSet && d.isOurs(owner, key) {
			keys.Content = append(keys.Content, textNode(key), valueNode(text))
		}
	}
	return load(ctx.Stack(), keys, d.findings)
}

// valueNode parses a map or a list, which arrive as JSON. Anything else arrives as bare text.
func valueNode(text string) *yaml.Node {
	if text == "" {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	var document yaml.Node
	if json.Valid([]byte(text)) && strings.ContainsAny(text[:1], "{[") && yaml.Unmarshal([]byte(text), &document) == nil {
		return document.Content[0]
	}
	return textNode(text)
}

// configKeys lists every key that is set. The SDK has no call for that, and a
// misspelt key must not pass, so this reads its private map. Should that move, the known keys remain.
func configKeys(ctx *pulumi.Context) []string {
	keys := slices.Concat(slices.Collect(maps.Keys(fieldsOf(reflect.ValueOf(config{})))), plannedIn(""))
	for i := range keys {
		keys[i] = namespace + ":" + keys[i]
	}
	value := reflect.ValueOf(ctx)
	for _, name := range []string{"state", "info", "Config"} {
		if value = reflect.Indirect(value); value.Kind() == reflect.Struct {
			value = value.FieldByName(name)
		}
	}
	if value.Kind() == reflect.Map {
		for key := range value.Seq() {
			keys = append(keys, key.String())
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// misreadInFile looks at the stack's file, where there is one: by the time a
// value reaches the program, 0644 has become 420 and left no trace.
func misreadInFile(ctx *pulumi.Context) components.Findings {
	if ctx.RootDirectory() == "" {
		return nil
	}
	var findings components.Findings
	if _, err := LoadFile(filepath.Join(ctx.RootDirectory(), "Pulumi."+ctx.Stack()+".yaml")); !errors.As(err, &findings) {
		return nil
	}
	return slices.DeleteFunc(findings, func(f components.Finding) bool { return !strings.HasPrefix(f.Problem, misreadPrefix) })
}

// withoutSecrets hides the values of findings below keys that hold a secret.
func withoutSecrets(ctx *pulumi.Context, err error) error {
	if several, isJoined := err.(interface{ Unwrap() []error }); isJoined {
		var all []error
		for _, one := range several.Unwrap() {
			all = append(all, withoutSecrets(ctx, one))
		}
		return errors.Join(all...)
	}
	var findings components.Findings
	if !errors.As(err, &findings) {
		return err
	}
	for i, finding := range findings {
		key, _, _ := strings.Cut(finding.Path, ".")
		if finding.Value != "" && ctx.IsConfigSecret(namespace+":"+key) {
			findings[i].Value = secretMark
		}
	}
	return findings
}
