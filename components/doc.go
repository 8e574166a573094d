// Package components builds a Kubernetes cluster as Pulumi resources.
//
// [NewClusterComponent] makes the network, the firewall, the API's endpoint,
// the secrets, the node pools and the add-ons. [NewNodePoolComponent] adds a
// pool of workers to it. [NewBlueprint] runs the same checks without Pulumi.
// The cloud comes from a subpackage, such as local.
package components
