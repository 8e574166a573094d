package tests

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/internal/localcloud/mirror"
)

const commandTimeout = 5 * time.Minute

func kubernetesVersion() string { return cmp.Or(os.Getenv("KUBERNETES"), "1.34.3") }

func missingTestBed(t *testing.T, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("no test bed: %s", reason)
	}
	t.Skipf("%s; `make test` sets up the test bed", reason)
}

// needTestBed returns the folder of the machine image.
func needTestBed(t *testing.T, programs ...string) string {
	t.Helper()
	if os.Geteuid() != 0 {
		missingTestBed(t, "this is not root")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			missingTestBed(t, program+" is not on PATH")
		}
	}
	image, err := mirror.Store(must(localcloud.MirrorFolder())(t)).MachineImage()
	if err != nil {
		missingTestBed(t, "the local mirror is empty")
	}
	return image
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// try returns a command's standard output. Its error holds both outputs.
func try(stdin string, words ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s%s", strings.Join(words, " "), err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func run(t *testing.T, words ...string) string {
	t.Helper()
	return must(try("", words...))(t)
}

func eventually(t *testing.T, limit time.Duration, what string, done func() error) {
	t.Helper()
	for deadline := time.Now().Add(limit); ; time.Sleep(time.Second) {
		err := done()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up after %s waiting for %s: %v", limit, what, err)
		}
	}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}
