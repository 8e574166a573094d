package stacks

import (
	"fmt"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"go.yaml.in/yaml/v3"
)

type entry struct {
	key   string
	value *yaml.Node
}

func resolved(node *yaml.Node) *yaml.Node {
	for node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return node
}

// entries returns a map's entries, with those that "<<" merges in.
func (d *decoder) entries(node *yaml.Node, path string) []entry {
	if node = resolved(node); node.Kind != yaml.MappingNode {
		if node.Kind == yaml.ScalarNode {
			d.add(path, strconv.Quote(node.Value), "is not a map of keys; write each as key: value, with a plain space after the colon")
		} else {
			d.add(path, "", "must be a map of keys, not a list")
		}
		return nil
	}
	var own, inherited []entry
	for i := 0; i < len(node.Content); i += 2 {
		key, value := resolved(node.Content[i]), resolved(node.Content[i+1])
		switch {
		case key.ShortTag() != "!!merge":
			own = append(own, entry{key.Value, value})
		case value.Kind == yaml.SequenceNode:
			for _, source := range value.Content {
				inherited = append(inherited, d.entries(source, path)...)
			}
		default:
			inherited = append(inherited, d.entries(value, path)...)
		}
	}
	var all []entry
	seen := map[string]bool{}
	for _, e := range append(own, inherited...) {
		if !seen[e.key] {
			all, seen[e.key] = append(all, e), true
		}
	}
	return all
}

// isEncrypted recognises what `pulumi config set --secret` writes.
func isEncrypted(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && len(node.Content) == 2 && node.Content[0].Value == "secure" &&
		node.Content[1].Kind == yaml.ScalarNode
}

// masked is an id or a key that is set, but not known or not to be shown.
type masked struct{ pulumi.String }

const secretMark = "[secret]"

func (masked) MarshalYAML() (any, error) { return secretMark, nil }

const misreadPrefix = "was read by YAML as "

// misread says how Pulumi's loader would change an unquoted value. No key takes a fraction or a date.
func misread(node *yaml.Node) string {
	const advice = "; put it in quotes"
	switch node.ShortTag() {
	case "!!float":
		return misreadPrefix + "a number, which may have lost digits" + advice
	case "!!timestamp":
		return misreadPrefix + "a date" + advice
	case "!!int":
		var number int64
		if err := node.Decode(&number); err != nil || number > 1<<53 || number < -1<<53 {
			return misreadPrefix + "a number, and is too large for one" + advice
		} else if strconv.FormatInt(number, 10) != node.Value {
			return misreadPrefix + fmt.Sprintf("the number %d", number) + advice
		}
	}
	return ""
}
