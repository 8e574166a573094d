package userdata

import (
	"bytes"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

type cloudConfig struct {
	SSHAuthorizedKeys []string    `yaml:"ssh_authorized_keys,omitempty"`
	SSHPasswordAuth   bool        `yaml:"ssh_pwauth"`
	BootCommands      [][]string  `yaml:"bootcmd"`
	WriteFiles        []writeFile `yaml:"write_files"`
	RunCommands       [][]string  `yaml:"runcmd,flow"`
}

type writeFile struct {
	Path        string `yaml:"path"`
	Permissions string `yaml:"permissions"`
	Content     string `yaml:"content"`
}

// writeOnce takes a path, a mode and content. bootcmd runs before write_files, and on every boot.
const writeOnce = `[ -e "$1" ] || printf %s "$3" | install -D -m "$2" /dev/stdin "$1"`

func encodeCloudConfig(s *system) ([]byte, error) {
	config := cloudConfig{
		SSHAuthorizedKeys: s.sshKeys,
		RunCommands: [][]string{
			append([]string{"systemctl", "enable"}, s.enabledUnits...),
			{"systemctl", "start", "--no-block", s.lastStep},
		},
	}
	for _, f := range s.files {
		mode := fmt.Sprintf("%04o", f.mode)
		if f.early {
			config.BootCommands = append(config.BootCommands, []string{"sh", "-c", writeOnce, "sh", f.path, mode, f.content})
		} else {
			config.WriteFiles = append(config.WriteFiles, writeFile{f.path, mode, f.content})
		}
	}
	config.BootCommands = append(config.BootCommands, s.earlyCommands...)

	text, err := yamlDocuments(config)
	return []byte("#cloud-config\n" + text), err
}

func yamlDocuments(documents ...any) (string, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	var errs []error
	for _, document := range documents {
		errs = append(errs, encoder.Encode(document))
	}
	err := errors.Join(append(errs, encoder.Close())...)
	return text.String(), err
}
