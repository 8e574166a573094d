package openstack

import (
	"reflect"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

// providerVersion is that of the official provider, whose schema resources.go and functions.go are tested against.
const providerVersion = "5.4.2"

// inputs are those of a resource or a function. Fields that are zero are left out.
type inputs interface{ token() string }

// register declares a resource, whose outputs are the fields of R.
func register[R any, P interface {
	*R
	pulumi.CustomResource
}](s infra.Scope, name string, args inputs, opts ...pulumi.ResourceOption) (P, error) {
	resource := P(new(R))
	return resource, s.Ctx.RegisterResource(args.token(), name, encode(reflect.ValueOf(args)), resource,
		append(opts, s.Common, pulumi.Version(providerVersion))...)
}

// call invokes a function, whose results are the fields of R.
func call[R any](ctx *pulumi.Context, provider pulumi.InvokeOption, args inputs) (R, error) {
	var result R
	err := ctx.Invoke(args.token(), encode(reflect.ValueOf(args)), &result, provider, pulumi.Version(providerVersion))
	return result, err
}

func encode(value reflect.Value) pulumi.Input {
	if input, isInput := value.Interface().(pulumi.Input); isInput {
		return input
	}
	switch value.Kind() {
	case reflect.Pointer:
		return encode(value.Elem())
	case reflect.Struct:
		fields := pulumi.Map{}
		for field, content := range value.Fields() {
			if !content.IsZero() && (content.Kind() != reflect.Slice || content.Len() > 0) {
				fields[field.Tag.Get("pulumi")] = encode(content)
			}
		}
		return fields
	case reflect.Slice:
		var items pulumi.Array
		for _, item := range value.Seq2() {
			items = append(items, encode(item))
		}
		return items
	case reflect.Bool:
		return pulumi.Bool(value.Bool())
	case reflect.Int:
		return pulumi.Int(value.Int())
	case reflect.String:
		return pulumi.String(value.String())
	default:
		panic("no encoding for " + value.Type().String())
	}
}

// madeOnce names inputs that would replace a resource that must last.
func madeOnce(names ...string) pulumi.ResourceOption { return pulumi.IgnoreChanges(names) }

func after(resources ...pulumi.Resource) pulumi.ResourceOption { return pulumi.DependsOn(resources) }
