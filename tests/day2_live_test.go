//go:build day2

package tests

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

func newSSHKey(t *testing.T) (signer ssh.Signer, line string) {
	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	signer = must(ssh.NewSignerFromKey(key))(t)
	return signer, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))) + ` "it's" $(me)`
}

// connect dials a machine's port from the gateway's address, and so through its security group and its own rules.
func (l *life) connect(t *testing.T, m machine, port int) (net.Conn, error) {
	return dialIn(t.Context(), l.cluster().Path("netns"), net.Dialer{Timeout: 900 * time.Millisecond}, fmt.Sprint(m.Address, ":", port))
}

func (l *life) admits(t *testing.T, m machine, key ssh.Signer) bool {
	t.Helper()
	connection := must(l.connect(t, m, 22))(t)
	defer func() { _ = connection.Close() }()
	check(t, connection.SetDeadline(time.Now().Add(time.Minute)))
	_, _, _, err := ssh.NewClientConn(connection, "", &ssh.ClientConfig{User: "debian", Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()})
	if err != nil && !strings.Contains(err.Error(), "unable to authenticate") {
		t.Fatal(err)
	}
	return err == nil
}

func testLiveChanges(t *testing.T, l *life) {
	before, worker, server := l.allIDs(t), l.machines(t, "workers")[0], l.machines(t, "control")[1]
	oldKey, oldLine := newSSHKey(t)
	newKey, newLine := newSSHKey(t)
	ownKey, ownLine := newSSHKey(t)
	must(try(ownLine+"\n", "slipway-local", "exec", worker.Name, "runuser", "-u", "debian", "--", "sh", "-c", "mkdir -p ~debian/.ssh; cat >>~debian/.ssh/authorized_keys"))(t)
	l.kubectl(t, "label", "node", worker.Name, "own=kept")
	l.kubectl(t, "taint", "node", worker.Name, "own=kept:PreferNoSchedule")
	isOpen := func(number int) bool {
		connection, err := l.connect(t, worker, number)
		return err == nil && connection.Close() == nil
	}
	state := func() string {
		node := l.wantReadyNodes(t, 5)[worker.Name]
		var taints []string
		for _, taint := range node.Spec.Taints {
			taints = append(taints, taint.ToString())
		}
		return fmt.Sprintln(l.admits(t, worker, oldKey), l.admits(t, server, oldKey), l.admits(t, worker, newKey), l.admits(t, worker, ownKey),
			isOpen(9100), isOpen(9200), node.Labels["tier"], node.Labels["node-role.kubernetes.io/ci"], node.Labels["own"], taints)
	}
	for _, number := range []uint16{9100, 9200} {
		worker.endpoint().listen(t, port{"tcp", number})
	}

	l.edit(t, "rules: {}", "rules: {app: {ports: 9100, from: [10.0.0.1], pools: [workers]}}", "slipway:nodes: {", fmt.Sprintf("slipway:nodes: {sshKeys: [%q], ", oldLine),
		"workers: {", "workers: {labels: {tier: web, node-role.kubernetes.io/ci: x}, taints: ['a=b:PreferNoSchedule'], ")
	l.up(t)
	wantEqual(t, "after the first change", state(), "true true false true true false web x kept [own=kept:PreferNoSchedule a=b:PreferNoSchedule]\n")

	l.edit(t, "ports: 9100", "ports: 9200", oldLine[:80], newLine[:80], "tier: web, node-role.kubernetes.io/ci: x", "tier: db", "a=b:", "c:")
	oneIsOpen := repeat(50*time.Millisecond, func() error {
		if !isOpen(9100) && !isOpen(9200) {
			return errors.New("neither port is open")
		}
		return nil
	})
	defer oneIsOpen()
	l.up(t)
	wantEqual(t, "the moments with no port", oneIsOpen().failures, []error{})
	wantEqual(t, "after the second change", state(), "false false true true false true db  kept [own=kept:PreferNoSchedule c:PreferNoSchedule]\n")
	wantAll(t, worker.shell(t, "cat /home/debian/.ssh/authorized_keys /etc/slipway/iptables.rules"), newLine+"\n", "--dport 9200", "-d 169.254.20.10 -p udp")
	wantEqual(t, "the machines", l.allIDs(t), before)
	l.wantSound(t)
}
