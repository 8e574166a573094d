package tests

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// founderDisk has the founder's userdata, a curl that gives a fixed answer, and a kubeadm that says how it was called.
func founderDisk(t *testing.T, foundUntil time.Time, apiAnswers bool) disk {
	d := newDisk(t, needTestBed(t, "unshare"))
	d.unpack(t, string(must(os.ReadFile("../userdata/testdata/founder.yaml"))(t)))
	d.write(t, "/etc/slipway/join.env", "0600", fmt.Sprintf("API=https://api\nFOUND_UNTIL=%d\n", foundUntil.Unix()))
	d.write(t, "/etc/slipway/step.env", "0644", "STEP_TIMEOUT=3\n")
	d.write(t, "/var/lib/slipway/node.env", "0644", "NODE_NAME=n\nNODE_IP=10.0.1.5\n")
	d.write(t, "/usr/local/bin/curl", "0755", fmt.Sprintf("#!/bin/sh\n%t\n", apiAnswers))
	d.write(t, "/usr/local/bin/kubeadm", "0755", "#!/bin/sh\necho called kubeadm $1\n")
	return d
}

func TestTheRightToFound(t *testing.T) {
	inTime, tooLate := time.Now().Add(time.Hour), time.Now().Add(-time.Minute)
	for name, c := range map[string]struct {
		until      time.Time
		apiAnswers bool
		want       []string
	}{
		"is used when nothing answers":  {inTime, false, []string{"slipway[join]: called kubeadm init\n", "slipway[join]! done\n"}},
		"is not used beside a live API": {inTime, true, []string{"slipway[join]: called kubeadm join\n", "slipway[join]! done\n"}},
		"expires":                       {tooLate, false, []string{"slipway[join]: waiting for the API", "timeout: sending signal", "slipway[join]! failed\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := founderDisk(t, c.until, c.apiAnswers)
			d.run(t, "sh", "-c", "/opt/slipway/step.sh join || true")
			console := d.run(t, "cat", "/dev/console")
			wantAll(t, console, c.want...)
			_, err := os.Stat(string(d) + "/var/lib/slipway/join.done")
			if stamped := err == nil; stamped != strings.Contains(console, "called kubeadm") {
				t.Errorf("stamped is %t after:\n%s", stamped, console)
			}
		})
	}
}
