package userdata

import (
	"embed"
	"errors"
	"fmt"
	"strconv"
	"time"
)

//go:embed scripts/*.sh
var scripts embed.FS

const (
	scriptFolder = "/opt/slipway/"
	configFolder = "/etc/slipway/"
)

// step is one part of booting: scripts/<name>.sh, run as slipway-<name>.service.
type step struct {
	name, description string
	environment       map[string]string
	// everyBoot steps set up what a reboot loses. The others are stamped when done.
	everyBoot bool
	// beforeNetwork steps run before any link is up.
	beforeNetwork bool
	// services must run while the step does.
	services []string
}

func (st step) unit() string { return "slipway-" + st.name + ".service" }

func buildStepRunner(node Node, s *system) error {
	if node.BootTimeout < time.Second {
		return errors.New("the node has no BootTimeout")
	}
	s.addFile(configFolder+"step.env", modePublic, environmentFile(map[string]string{
		"STEP_TIMEOUT": strconv.Itoa(int(node.BootTimeout.Seconds())),
	}))
	return errors.Join(s.addScript("step"), s.addScript("lib"))
}

func (s *system) addScript(name string) error {
	text, err := scripts.ReadFile("scripts/" + name + ".sh")
	s.addFile(scriptFolder+name+".sh", modeScript, string(text))
	return err
}

func (s *system) addStep(st step) error {
	ordering := []string{"Description=Slipway: " + st.description}
	if st.beforeNetwork {
		ordering = append(ordering, "DefaultDependencies=no", "After=local-fs.target",
			"Wants=network-pre.target", "Before=network-pre.target sysinit.target")
	} else {
		ordering = append(ordering, "Wants=network-online.target", "After=network-online.target cloud-config.target")
	}
	if s.lastStep != "" {
		ordering = append(ordering, "Requires="+s.lastStep, "After="+s.lastStep)
	}
	for _, service := range st.services {
		ordering = append(ordering, "Wants="+service, "After="+service)
	}
	// step.sh enforces the deadline, so that it can report it.
	command := scriptFolder + "step.sh " + st.name
	service := []string{"Type=oneshot", "RemainAfterExit=yes", "ExecStart=" + command}
	if st.everyBoot {
		// Unlike a restart, a reload leaves the kubelet running.
		service = append(service, "ExecReload="+command)
	} else {
		ordering = append(ordering, fmt.Sprintf("ConditionPathExists=!/var/lib/slipway/%s.done", st.name))
	}
	if st.environment != nil {
		s.addFile(configFolder+st.name+".env", modeSecret, environmentFile(st.environment))
	}
	s.lastStep = st.unit()
	return errors.Join(s.addScript(st.name), s.addUnit(st.unit(),
		section("Unit", ordering...),
		section("Service", service...),
		section("Install", "WantedBy=multi-user.target")))
}
