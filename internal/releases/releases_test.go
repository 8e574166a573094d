package releases

import (
	"strings"
	"testing"
)

func TestFindChecksum(t *testing.T) {
	right, other := strings.Repeat("ab", 32), strings.Repeat("cd", 32)
	for name, c := range map[string]struct{ file, want string }{
		"bare, as Kubernetes has it": {right, right},
		"in capitals, with CRLF":     {strings.ToUpper(right) + "  runc.arm64\r\n", right},
		"binary mode and a folder":   {right + " *release/runc.arm64\n", right},
		"signed, as runc has it": {
			"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" + other + "  runc.amd64\n" + other + "  runc.arm64.asc\n" + right + "  runc.arm64\n", right,
		},
		"for another file": {other + "  runc.amd64\n", ""},
		"two bare sums":    {other + "\n" + right, ""},
		"an error page":    {"<html>not found</html>", ""},
	} {
		got, err := FindChecksum([]byte(c.file), "https://example.org/v1/runc.arm64")
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
