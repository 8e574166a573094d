package components

import (
	"fmt"
	"slices"
	"strings"
)

// Finding is one fault in a cluster's arguments.
type Finding struct {
	// Path is the key as a stack file spells it, such as nodePools.workers.count.
	Path string
	// Value is the value at fault, ready to print. It is empty when there is none to show.
	Value string
	// Problem says what is wrong and what to do. It follows Value in a sentence.
	Problem string
	// Warning marks a finding that stops nothing.
	Warning bool
}

func (f Finding) String() string {
	return f.Path + ": " + strings.TrimSpace(f.Value+" "+f.Problem)
}

// Findings is every fault that was found. It is the error that bad arguments give.
type Findings []Finding

func (f Findings) Error() string {
	lines := make([]string, len(f))
	for i, finding := range f {
		lines[i] = finding.String()
	}
	return strings.Join(lines, "\n")
}

// Err returns the findings as an error, and nil if there are none.
func (f Findings) Err() error {
	if len(f) == 0 {
		return nil
	}
	return f
}

// Add records a fault. A nil value is not shown, and text is quoted.
func (f *Findings) Add(path string, value any, problem string, args ...any) {
	finding := Finding{Path: path, Problem: fmt.Sprintf(problem, args...)}
	if text, isText := value.(string); isText {
		finding.Value = fmt.Sprintf("%q", text)
	} else if value != nil {
		finding.Value = fmt.Sprint(value)
	}
	*f = append(*f, finding)
}

// Warn is Add for a finding that stops nothing.
func (f *Findings) Warn(path string, value any, problem string, args ...any) {
	f.Add(path, value, problem, args...)
	(*f)[len(*f)-1].Warning = true
}

// oneOf checks a fixed word. Planned words are part of the configuration, but not built yet.
func (f *Findings) oneOf(path, value string, built []string, planned ...string) {
	switch {
	case slices.Contains(built, value):
	case slices.Contains(planned, value):
		f.Add(path, value, "is not supported yet; use %s", strings.Join(built, " or "))
	default:
		f.Add(path, value, "is not known; use %s", strings.Join(built, " or "))
	}
}

// split separates faults from warnings, each in the order of their paths.
func (f Findings) split() (faults, warnings Findings) {
	for _, finding := range slices.SortedStableFunc(slices.Values(f), func(a, b Finding) int { return strings.Compare(a.Path, b.Path) }) {
		if finding.Warning {
			warnings = append(warnings, finding)
		} else {
			faults = append(faults, finding)
		}
	}
	return faults, warnings
}
