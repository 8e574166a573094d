package stacks

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agext/levenshtein"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"go.yaml.in/yaml/v3"

	"github.com/slipway-iac/slipway/components"
)

// decoder fills Go values from YAML. Unlike yaml's own, it goes on after a fault and knows each one's path.
type decoder struct {
	findings components.Findings
	skipped  []string
}

func (d *decoder) add(path, value, problem string) {
	d.findings = append(d.findings, components.Finding{Path: path, Value: value, Problem: problem})
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, path string) {
	node = resolved(node)
	if node.ShortTag() == "!!null" {
		// An empty map or list means none. An empty number would silently mean its default.
		if slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Int, reflect.Int64, reflect.Bool}, into.Kind()) {
			d.add(path, "", "has no value; give one, or remove the key")
		}
		return
	}
	if isEncrypted(node) {
		d.skipped = append(d.skipped, path)
		if input, isInput := into.Addr().Interface().(*pulumi.StringInput); isInput {
			*input = masked{}
		}
		return
	}
	if node.Kind == yaml.ScalarNode {
		if problem := misread(node); problem != "" {
			// The stack's file may have shown it already, in its original spelling.
			if !slices.ContainsFunc(d.findings, func(f components.Finding) bool { return f.Path == path }) {
				d.add(path, node.Value, problem)
			}
			return
		}
		if text, isText := into.Addr().Interface().(encoding.TextUnmarshaler); isText {
			if err := text.UnmarshalText([]byte(strings.TrimSpace(node.Value))); err != nil {
				d.add(path, strconv.Quote(node.Value), err.Error())
			}
			return
		}
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(node, into.Elem(), path)
	case reflect.Struct:
		d.decodeStruct(node, into, path)
	case reflect.Map:
		d.decodeMap(node, into, path)
	case reflect.Slice:
		d.decodeList(node, into, path)
	default:
		d.decodeScalar(node, into, path)
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, path string) {
	fields := fieldsOf(into)
	for _, entry := range d.entries(node, path) {
		field, known := fields[entry.key]
		switch planned := plannedIn(path); {
		case known:
			d.decode(entry.value, field, join(path, entry.key))
		case slices.Contains(planned, entry.key):
			d.add(join(path, entry.key), "", "is not supported yet; remove it")
		default:
			d.add(join(path, entry.key), "", unknownKey(entry.key, slices.Sorted(maps.Keys(fields)), planned))
		}
	}
}

func (d *decoder) decodeMap(node *yaml.Node, into reflect.Value, path string) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, entry := range d.entries(node, path) {
		value, faults := reflect.New(into.Type().Elem()).Elem(), len(d.findings)+len(d.skipped)
		d.decode(entry.value, value, join(path, entry.key))
		if value.Kind() == reflect.Struct || len(d.findings)+len(d.skipped) == faults {
			into.SetMapIndex(reflect.ValueOf(entry.key), value)
		}
	}
}

// decodeList takes a lone value as a list of one.
func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, path string) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	into.Set(reflect.MakeSlice(into.Type(), 0, len(items)))
	for i, item := range items {
		value, faults := reflect.New(into.Type().Elem()).Elem(), len(d.findings)+len(d.skipped)
		d.decode(item, value, fmt.Sprintf("%s[%d]", path, i))
		if value.Kind() == reflect.Interface && value.IsNil() && len(d.findings)+len(d.skipped) == faults {
			d.add(fmt.Sprintf("%s[%d]", path, i), "", "is empty; give an id, or remove it")
		}
		if len(d.findings)+len(d.skipped) == faults {
			into.Set(reflect.Append(into, value))
		}
	}
}

func (d *decoder) decodeScalar(node *yaml.Node, into reflect.Value, path string) {
	if node.Kind != yaml.ScalarNode {
		d.add(path, "", "must be a single value, not a list or a map; if it is text with a colon or brackets, put it in quotes")
		return
	}
	text := strings.TrimSpace(node.Value)
	switch target := into.Addr().Interface().(type) {
	case *string:
		*target = text
	case *pulumi.StringInput:
		if text != "" {
			*target = pulumi.String(text)
		}
	case *time.Duration:
		duration, err := time.ParseDuration(text)
		if *target = duration; err != nil || duration <= 0 {
			d.add(path, strconv.Quote(text), "is not a duration; give one with its unit, such as 90s or 10m")
		}
	case *int:
		var err error
		if *target, err = strconv.Atoi(text); err != nil {
			d.add(path, strconv.Quote(text), "is not a whole number; give one")
		}
	case *bool:
		word := strings.ToLower(text)
		if *target = word == "true"; !*target && word != "false" {
			d.add(path, strconv.Quote(text), "is neither true nor false; use one of them")
		}
	default:
		panic("no decoding for " + into.Type().String())
	}
}

// fieldsOf returns a struct's fields by key, those of inline structs included.
func fieldsOf(value reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, content := range value.Fields() {
		switch key, options, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case options == "inline":
			maps.Copy(fields, fieldsOf(content))
		case key != "-":
			fields[key] = content
		}
	}
	return fields
}

func unknownKey(key string, built, planned []string) string {
	distance := func(other string) int { return levenshtein.Distance(strings.ToLower(key), strings.ToLower(other), nil) }
	nearest := slices.MinFunc(slices.Concat(built, planned), func(a, b string) int { return distance(a) - distance(b) })
	switch {
	case distance(nearest) > max(2, len(key)/2):
		return "is not a known key; the keys here are " + strings.Join(built, ", ")
	case slices.Contains(planned, nearest):
		return fmt.Sprintf("is not a known key; the nearest is %s, which is not supported yet", nearest)
	default:
		return fmt.Sprintf("is not a known key; did you mean %s?", nearest)
	}
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }
