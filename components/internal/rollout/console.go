package rollout

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	logLinesShown = 15
	joinStep      = "join"
)

// consoleLine matches what userdata's step.sh writes: "!" before a state, ":" before output.
var consoleLine = regexp.MustCompile(`slipway\[([a-z-]+)\]([!:]) ?([^\r\n]*)`)

// Boot is how far a machine's boot steps have come.
type Boot struct {
	// Step is empty until the first one starts.
	Step         string
	Done, Failed bool
	// Log is the step's last lines or, before any step, the console's.
	Log []string
}

// ReadBoot finds the newest boot step in a serial console's text.
func ReadBoot(console string) Boot {
	var boot Boot
	for _, match := range consoleLine.FindAllStringSubmatch(console, -1) {
		step, isState, text := match[1], match[2] == "!", match[3]
		if step != boot.Step || isState && text == "started" {
			boot = Boot{Step: step}
		}
		if isState {
			boot.Done, boot.Failed = text == "done", text == "failed"
		} else {
			boot.Log = append(boot.Log, text)
		}
	}
	if boot.Step == "" {
		boot.Log = strings.FieldsFunc(console, func(r rune) bool { return r == '\n' || r == '\r' })
	}
	boot.Log = boot.Log[max(0, len(boot.Log)-logLinesShown):]
	return boot
}

func (b Boot) String() string {
	switch {
	case b.Step == "":
		return "booting"
	case b.Failed:
		return fmt.Sprintf("boot step %q failed", b.Step)
	case b.Done:
		return fmt.Sprintf("boot step %q is done", b.Step)
	default:
		return fmt.Sprintf("boot step %q is running", b.Step)
	}
}

func (b Boot) indentedLog() string {
	if len(b.Log) == 0 {
		return ""
	}
	return "; its last lines:\n    " + strings.Join(b.Log, "\n    ")
}
