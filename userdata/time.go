package userdata

import (
	"fmt"
	"strings"
	"unicode"
)

var timeStep = step{name: "time", description: "take the time from the given servers"}

func buildTime(node Node, s *system) error {
	if len(node.NTPServers) == 0 {
		return nil
	}
	var config strings.Builder
	for _, server := range node.NTPServers {
		if strings.ContainsFunc(server, unicode.IsSpace) {
			return fmt.Errorf("the time server %q is not one word", server)
		}
		fmt.Fprintf(&config, "server %s iburst\n", server)
	}
	config.WriteString("driftfile /var/lib/chrony/chrony.drift\nmakestep 1 3\nrtcsync\n")
	s.addFile(configFolder+"chrony.conf", modePublic, config.String())
	return s.addStep(timeStep)
}
