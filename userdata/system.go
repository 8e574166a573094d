package userdata

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

const (
	modePublic fs.FileMode = 0o644
	modeSecret fs.FileMode = 0o600
	modeScript fs.FileMode = 0o755
)

// system is a machine's files and units, before any format is chosen.
type system struct {
	files []file
	// earlyCommands run before any service listens. They see only early files.
	earlyCommands [][]string
	enabledUnits  []string
	// lastStep is the unit that pulls in all boot steps.
	lastStep string
	sshKeys  []string
}

type file struct {
	path    string
	mode    fs.FileMode
	content string
	early   bool
}

func (s *system) addFile(path string, mode fs.FileMode, content string) {
	s.files = append(s.files, file{path: path, mode: mode, content: content})
}

func (s *system) addUnit(name string, sections ...*unit.UnitSection) error {
	text, err := io.ReadAll(unit.SerializeSections(sections))
	s.addFile("/etc/systemd/system/"+name, modePublic, string(text))
	s.enabledUnits = append(s.enabledUnits, name)
	return err
}

// markEarly makes files that were already added available to the early commands.
func (s *system) markEarly(paths ...string) {
	for i := range s.files {
		if slices.Contains(paths, s.files[i].path) {
			s.files[i].early = true
		}
	}
}

func (s *system) checkPaths() error {
	var errs []error
	seen := map[string]bool{}
	for _, f := range s.files {
		if seen[f.path] {
			errs = append(errs, fmt.Errorf("%s is written twice", f.path))
		}
		seen[f.path] = true
	}
	return errors.Join(errs...)
}

// section makes a unit's section from Name=value settings.
func section(name string, settings ...string) *unit.UnitSection {
	made := &unit.UnitSection{Section: name}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		made.Entries = append(made.Entries, &unit.UnitEntry{Name: key, Value: value})
	}
	return made
}

var unitEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", "$$", "%", "%%", "\n", `\n`, "\r", `\r`)

// unitWord quotes text as one argument of ExecStart, with nothing expanded.
func unitWord(text string) string { return `"` + unitEscaper.Replace(text) + `"` }

// environmentFile renders values for a script to source, with nothing expanded.
func environmentFile(values map[string]string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(&text, "%s='%s'\n", name, strings.ReplaceAll(values[name], "'", `'\''`))
	}
	return text.String()
}
