// Command slipway checks a stack file and shows what it would build, with no credentials,
// no network and no Pulumi CLI. It also diagnoses and destroys a deployed stack.
package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/slipway-iac/slipway/stacks"
)

const usage = `usage:
  slipway check FILE         check a stack file, and print its effective configuration as JSON
  slipway render FILE POOL   print a pool's userdata, with stand-ins for secrets and addresses
  slipway firewall FILE      print who may connect to what

  slipway diagnose --stack NAME   print the state of each node, of etcd, of certificates and of snapshots
  slipway destroy --stack NAME    delete what the cluster made for itself, and then run pulumi destroy
    --cwd FOLDER         the folder of Pulumi.yaml, if it is not this one
    --config-file FILE   the stack's file, if it is not Pulumi.NAME.yaml
    --yes                destroy without asking
`

const (
	exitFindings = 1
	exitUsage    = 2
)

type command struct {
	// arguments counts those after FILE.
	arguments int
	print     func(stack *stacks.Stack, args []string) ([]byte, error)
}

var commands = map[string]command{
	"check": {0, func(stack *stacks.Stack, _ []string) ([]byte, error) {
		text, err := stack.EffectiveJSON()
		return append(text, '\n'), err
	}},
	"render":   {1, func(stack *stacks.Stack, args []string) ([]byte, error) { return stack.Userdata(args[0]) }},
	"firewall": {0, func(stack *stacks.Stack, _ []string) ([]byte, error) { return firewallTable(stack.Blueprint) }},
}

func main() {
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr))
}

func run(args []string, stdout, stderr io.Writer) int {
	if slices.Equal(args, []string{"help"}) || slices.Contains(args, "-h") || slices.Contains(args, "--help") {
		_, _ = io.WriteString(stdout, usage)
		return 0
	}
	if len(args) > 0 && (args[0] == "diagnose" || args[0] == "destroy") {
		return runDeployed(args[0], args[1:], stdout, stderr)
	}
	if len(args) < 2 || commands[args[0]].print == nil || len(args) != 2+commands[args[0]].arguments {
		_, _ = io.WriteString(stderr, usage)
		return exitUsage
	}
	if err := execute(commands[args[0]], args[1], args[2:], stdout, stderr); err != nil {
		_, _ = fmt.Fprintln(stderr, err)
		return exitFindings
	}
	return 0
}

func execute(c command, file string, args []string, stdout, stderr io.Writer) error {
	stack, err := stacks.LoadFile(file)
	if err != nil {
		return err
	}
	text, err := c.print(stack, args)
	if err != nil {
		return err
	}
	for _, warning := range stack.Warnings {
		_, _ = fmt.Fprintln(stderr, "warning:", warning)
	}
	for _, path := range stack.Skipped {
		_, _ = fmt.Fprintf(stderr, "skipped: %s, which only Pulumi can read\n", path)
	}
	_, _ = fmt.Fprintln(stderr, "skipped: comparison with the running cluster, which `pulumi preview` does")
	_, err = stdout.Write(text)
	return err
}
