package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/stacks"
)

func runDeployed(command string, args []string, stdout, stderr io.Writer) int {
	var target stacks.Target
	var yes bool
	flags := flag.NewFlagSet(command, flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {}
	flags.StringVar(&target.Stack, "stack", os.Getenv("PULUMI_STACK"), "")
	flags.StringVar(&target.Folder, "cwd", ".", "")
	flags.StringVar(&target.ConfigFile, "config-file", "", "")
	if command == "destroy" {
		flags.BoolVar(&yes, "yes", false, "")
	}
	if flags.Parse(args) != nil || flags.NArg() > 0 || target.Stack == "" {
		_, _ = io.WriteString(stderr, usage)
		return exitUsage
	}
	var err error
	if command == "destroy" {
		err = destroy(context.Background(), target, yes, stdout, stderr)
	} else {
		err = diagnose(context.Background(), target, stdout)
	}
	if err != nil {
		_, _ = fmt.Fprintln(stderr, err)
		return exitFindings
	}
	return 0
}

func destroy(ctx context.Context, target stacks.Target, yes bool, stdout, stderr io.Writer) error {
	if !yes {
		_, _ = fmt.Fprintf(stderr, "This ends every machine of stack %s. Type its name to go on: ", target.Stack)
		if answer, _ := bufio.NewReader(os.Stdin).ReadString('\n'); strings.TrimSpace(answer) != target.Stack {
			return errors.New("nothing was deleted; where nobody can answer, give --yes")
		}
	}
	swept, err := stacks.Destroy(ctx, target, stdout)
	_, writeErr := io.WriteString(stdout, section("Swept", swept.Deleted)+section("Kept", swept.Kept))
	return errors.Join(err, writeErr)
}

func section(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n" + title + ":\n  " + strings.Join(lines, "\n  ") + "\n"
}

func day(moment time.Time) string {
	if moment.IsZero() {
		return "-"
	}
	return moment.UTC().Format(time.DateOnly)
}

func diagnose(ctx context.Context, target stacks.Target, stdout io.Writer) error {
	found, err := stacks.Diagnose(ctx, target)
	if err != nil {
		return err
	}
	if len(found.Machines) == 0 {
		found.Problems = append(found.Problems, "the cloud lists no machine of this stack")
	}
	if _, err := io.WriteString(stdout, report(found)); err != nil {
		return err
	}
	if len(found.Problems) > 0 || slices.ContainsFunc(found.Machines, func(m components.MachineDiagnosis) bool { return m.Problem != "" }) {
		return errors.New("the cluster has problems")
	}
	return nil
}

func report(found components.Diagnosis) string {
	var text, logs strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "MACHINE\tADDRESS\tVERSION\tETCD\tCERTIFICATES END\tSTATE")
	for _, m := range found.Machines {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", m.Name, m.Address, cmp.Or(m.Version, "-"), cmp.Or(m.Etcd, "-"), day(m.Expires), cmp.Or(m.Problem, "Ready"))
		logs.WriteString(section("The last lines of "+m.Name, m.Log))
	}
	_ = table.Flush() // A strings.Builder takes everything.
	if len(found.Snapshots) == 0 {
		found.Snapshots = []string{"none was found"}
	}
	return text.String() + logs.String() +
		section("Certificates end", []string{"kubeconfig: " + day(found.KubeconfigExpires), "authorities: " + day(found.AuthoritiesExpire)}) +
		section("Newest snapshot", found.Snapshots) + section("Problems", found.Problems)
}
