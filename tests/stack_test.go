package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optrefresh"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

const upTimeout = time.Hour

// stack is a throw-away stack of the real program, driven through the Automation API.
type stack struct {
	auto.Stack
	folder, salt string
	// printed is everything that Pulumi has shown.
	printed strings.Builder
	outputs auto.OutputMap
	// proxy leads to the API of a cluster on a real cloud.
	proxy string
}

func newStack(t *testing.T, name, config string, opts ...auto.LocalWorkspaceOption) *stack {
	t.Helper()
	if testing.Short() {
		t.Skip("it boots a cluster, and this run is -short")
	}
	needTestBed(t, "pulumi", "slipway", "slipway-local", "slipway-program", "kubectl", "runc", "iptables")
	s := &stack{folder: t.TempDir()}
	project := fmt.Sprintf("name: slipway\nruntime: {name: go, options: {binary: %q}}\n", must(exec.LookPath("slipway-program"))(t))
	check(t, os.WriteFile(s.path("Pulumi.yaml"), []byte(project), 0o600))
	check(t, os.Mkdir(s.path("state"), 0o700))
	check(t, os.Mkdir(s.path("home"), 0o700))
	check(t, os.Symlink(filepath.Join(os.Getenv("PULUMI_HOME"), "plugins"), s.path("home", "plugins")))

	s.Stack = must(auto.NewStackLocalSource(t.Context(), name, s.folder, append(opts, auto.PulumiHome(s.path("home")), auto.EnvVars(map[string]string{
		"PULUMI_BACKEND_URL": "file://" + s.path("state"), "PULUMI_CONFIG_PASSPHRASE": "for this test only",
		"PULUMI_SKIP_UPDATE_CHECK": "true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
	}))...))(t)
	s.salt = string(must(os.ReadFile(s.file()))(t))
	s.configure(t, config)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), upTimeout)
		defer cancel()
		if _, err := s.Destroy(ctx); err != nil {
			t.Errorf("destroying %s: %v", name, err)
		}
	})
	return s
}

func (s *stack) path(parts ...string) string {
	return filepath.Join(append([]string{s.folder}, parts...)...)
}
func (s *stack) file() string { return s.path("Pulumi." + s.Name() + ".yaml") }

// configure replaces the stack's keys, as an edit of its file does.
func (s *stack) configure(t *testing.T, config string) {
	t.Helper()
	check(t, os.WriteFile(s.file(), []byte(s.salt+stackFile(config)), 0o600))
}

// stackFile takes a whole file as it is, and makes keys part of one for the local cloud.
func stackFile(config string) string {
	if strings.HasPrefix(config, "config:") {
		return config
	}
	if strings.Contains(config, "slipway:kubernetes") {
		return "config:\n  slipway:cloud: local" + strings.ReplaceAll(config, "\n", "\n  ") + "\n"
	}
	return fmt.Sprintf("config:\n  slipway:cloud: local\n  slipway:kubernetes: {version: %s, tlsSans: [api.example.org]}%s\n",
		kubernetesVersion(), strings.ReplaceAll(config, "\n", "\n  "))
}

func (s *stack) tryUp(ctx context.Context, opts ...optup.Option) error {
	ctx, cancel := context.WithTimeout(ctx, upTimeout)
	defer cancel()
	// For whoever wonders what a long run is waiting for.
	progress, err := os.Create(s.path("up.log"))
	if err != nil {
		return err
	}
	defer func() { _ = progress.Close() }()
	result, err := s.Up(ctx, append([]optup.Option{optup.Diff(), optup.ProgressStreams(progress)}, opts...)...)
	s.printed.WriteString(result.StdOut + result.StdErr)
	if err != nil {
		s.printed.WriteString(err.Error())
		return err
	}
	s.outputs = result.Outputs
	return os.WriteFile(s.path("kubeconfig"), []byte(s.output("kubeconfig")), 0o600)
}

func (s *stack) up(t *testing.T, opts ...optup.Option) {
	t.Helper()
	started := time.Now()
	check(t, s.tryUp(t.Context(), opts...))
	t.Logf("up of %s took %s", s.Name(), time.Since(started).Round(time.Second))
}

// upFails returns what Pulumi printed.
func (s *stack) upFails(t *testing.T, opts ...optup.Option) string {
	t.Helper()
	err := s.tryUp(t.Context(), opts...)
	if err == nil {
		t.Fatal("up succeeded")
	}
	return err.Error()
}

func (s *stack) previewFails(t *testing.T) string {
	t.Helper()
	_, err := s.Preview(t.Context())
	if err == nil {
		t.Fatal("preview succeeded")
	}
	return err.Error()
}

// command runs pulumi or slipway on the stack, as a user would.
func (s *stack) command(t *testing.T, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), program, append(args, "--stack", s.Name(), "--cwd", s.folder)...)
	command.Env = append(os.Environ(), "PULUMI_HOME="+s.path("home"))
	for name, value := range s.Workspace().GetEnvVars() {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// slipway returns all that the command printed.
func (s *stack) slipway(t *testing.T, exitCode int, args ...string) string {
	t.Helper()
	command := s.command(t, "slipway", args...)
	printed, err := command.CombinedOutput()
	if s.printed.Write(printed); command.ProcessState.ExitCode() != exitCode {
		t.Fatalf("slipway %s: want exit code %d, got %v:\n%s", args, exitCode, err, printed)
	}
	return string(printed)
}

func (s *stack) wantNoChanges(t *testing.T) {
	t.Helper()
	must(s.Refresh(t.Context(), optrefresh.ExpectNoChanges()))(t)
	must(s.Preview(t.Context(), optpreview.ExpectNoChanges()))(t)
	s.up(t, optup.ExpectNoChanges())
}

func (s *stack) output(name string) string { return fmt.Sprint(s.outputs[name].Value) }

func (s *stack) cluster() localcloud.Cluster { return localcloud.Cluster(s.output("networkId")) }

// machines returns a pool's, in the order of their slots.
func (s *stack) machines(t *testing.T, pool string) []machine {
	t.Helper()
	var machines []machine
	for _, state := range must(s.cluster().Machines())(t) {
		if state.Group == pool {
			machines = append(machines, machine{state})
		}
	}
	return machines
}

// ids returns those of a pool's machines.
func (s *stack) ids(t *testing.T, pool string) (ids []string) {
	t.Helper()
	for _, m := range s.machines(t, pool) {
		ids = append(ids, m.ID)
	}
	return ids
}

func wantAllReplaced(t *testing.T, before, after []string) {
	t.Helper()
	if len(after) != len(before) || slices.ContainsFunc(after, func(id string) bool { return slices.Contains(before, id) }) {
		t.Errorf("the machines were %v, and are now %v", before, after)
	}
}

func (s *stack) kubectlWords(args ...string) []string {
	return slices.Concat([]string{"env", "HTTPS_PROXY=" + s.proxy, "kubectl", "--kubeconfig", s.path("kubeconfig"), "--cache-dir", s.path("kubectl-cache")}, args)
}

func (s *stack) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, s.kubectlWords(args...)...)
}

// wantReadyNodes checks that the cluster has exactly this many Nodes, all Ready, and returns them by name.
func (s *stack) wantReadyNodes(t *testing.T, count int) map[string]corev1.Node {
	t.Helper()
	var list corev1.NodeList
	check(t, json.Unmarshal([]byte(s.kubectl(t, "get", "nodes", "-o", "json")), &list))
	nodes := map[string]corev1.Node{}
	for _, node := range list.Items {
		if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			nodes[node.Name] = node
		}
	}
	if len(nodes) != count || len(list.Items) != count {
		t.Fatalf("want %d Ready nodes, got:\n%s", count, s.kubectl(t, "get", "nodes"))
	}
	return nodes
}
