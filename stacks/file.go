package stacks

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"go.yaml.in/yaml/v3"
)

// fileKeys are the top-level keys of a Pulumi stack file.
var fileKeys = []string{"config", "environment", "secretsprovider", "encryptedkey", "encryptionsalt"}

// LoadFile reads and checks a stack file, with no Pulumi CLI, credentials or
// network. Faults in the configuration are returned as [components.Findings].
func LoadFile(path string) (*Stack, error) {
	var d decoder
	keys, imports, err := d.readFile(path)
	if err != nil {
		return nil, err
	}
	stack, err := load(stackName(path), keys, d.findings)
	if err == nil && imports {
		stack.Skipped = append(stack.Skipped, "environment")
	}
	return stack, err
}

// stackName is dev for Pulumi.dev.yaml. A file that is named otherwise says nothing of its stack.
func stackName(path string) string {
	name, isStackFile := strings.CutPrefix(filepath.Base(path), "Pulumi.")
	if name = strings.TrimSuffix(name, filepath.Ext(name)); !isStackFile || name == "yaml" {
		return "dev"
	}
	return name
}

// readFile returns Slipway's keys without their namespace, and whether the file imports an environment.
func (d *decoder) readFile(path string) (keys *yaml.Node, imports bool, err error) {
	root, err := parseFile(path)
	if err != nil {
		return nil, false, err
	}
	keys = &yaml.Node{Kind: yaml.MappingNode}
	for _, section := range d.entries(root, path) {
		imports = imports || section.key == "environment"
		switch {
		case strings.HasPrefix(section.key, namespace+":"):
			d.add(section.key, "", "is outside config; indent it below that")
		case !slices.Contains(fileKeys, section.key) && section.value.Anchor == "":
			d.add(section.key, "", unknownKey(section.key, fileKeys, nil))
		case section.key == "config" && section.value.ShortTag() != "!!null":
			d.collect(section.value, keys)
		}
	}
	return keys, imports, nil
}

func (d *decoder) collect(config, keys *yaml.Node) {
	seen := map[string]bool{}
	for _, e := range d.entries(config, "config") {
		// Pulumi gives a key with no namespace to the project.
		owner, key, hasOwner := strings.Cut(e.key, ":")
		if !hasOwner {
			owner, key = namespace, e.key
		}
		if d.isOurs(owner, key) {
			if seen[key] {
				d.add(key, "", "is given both with and without "+namespace+":; keep one")
			}
			keys.Content, seen[key] = append(keys.Content, textNode(key), e.value), true
		}
	}
}

// isOurs also reports a namespace that can only be a misspelling of Slipway's.
func (d *decoder) isOurs(owner, key string) bool {
	if owner != namespace && levenshtein.Distance(strings.ToLower(owner), namespace, nil) <= 2 {
		d.add(owner+":"+key, "", fmt.Sprintf("is not a known key; did you mean %s:%s?", namespace, key))
	}
	return owner == namespace
}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func parseFile(path string) (*yaml.Node, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var document, second yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	if err := documents.Decode(&document); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is empty; a stack file holds a config map", path)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if documents.Decode(&second) == nil && second.Content[0].ShortTag() != "!!null" {
		return nil, fmt.Errorf("%s: line %d: a second document starts here, which Pulumi would ignore; merge it into the first", path, second.Line)
	}
	// Decoding it whole finds repeated keys, and aliases that loop or multiply.
	var whole any
	if err := document.Decode(&whole); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return document.Content[0], nil
}
