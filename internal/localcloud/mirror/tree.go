package mirror

import (
	"archive/tar"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// tree is the content of an archive, by path. Its first error sticks, so that building one reads as a list.
type tree struct {
	entries map[string]entry
	// rootfs supplies shared libraries.
	rootfs string
	err    error
}

// entry is a copy of source or, without one, a symbolic link.
type entry struct{ source, link string }

func newTree(rootfs string) *tree { return &tree{entries: map[string]entry{}, rootfs: rootfs} }

func (t *tree) file(name, source string) *tree {
	t.entries[strings.TrimPrefix(name, "/")] = entry{source: source}
	return t
}

func (t *tree) link(name, target string) {
	t.entries[strings.TrimPrefix(name, "/")] = entry{link: target}
}

// each adds every file that matches the pattern to a folder.
func (t *tree) each(folder, pattern string, add func(name, source string) *tree) {
	sources, err := filepath.Glob(pattern)
	if len(sources) == 0 {
		t.err = errors.Join(t.err, err, fmt.Errorf("nothing matches %s", pattern))
	}
	for _, source := range sources {
		add(path.Join(folder, filepath.Base(source)), source)
	}
}

// program adds an executable or a plug-in with its loader and every library that it needs.
func (t *tree) program(name, source string) *tree {
	if _, added := t.entries[strings.TrimPrefix(name, "/")]; added {
		return t
	}
	t.file(name, source)
	binary, err := elf.Open(source)
	if err != nil {
		t.err = errors.Join(t.err, fmt.Errorf("reading %s: %w", source, err))
		return t
	}
	defer func() { _ = binary.Close() }()
	if section := binary.Section(".interp"); section != nil {
		loader, err := section.Data()
		t.err = errors.Join(t.err, err)
		t.library(strings.TrimRight(string(loader), "\x00"))
	}
	// Section 0 is unused by definition, but conda-forge's patching leaves it looking like the dynamic one.
	if len(binary.Sections) > 0 {
		binary.Sections[0].Type = elf.SHT_NULL
	}
	libraries, err := binary.ImportedLibraries()
	t.err = errors.Join(t.err, err)
	for _, library := range libraries {
		t.library("/usr/lib/" + library)
	}
	return t
}

func (t *tree) library(name string) {
	t.each(path.Dir(name), filepath.Join(t.rootfs, "usr/lib/*-linux-gnu", path.Base(name)), t.program)
}

// writeTar gives the same bytes for the same files, so that a rebuilt mirror keeps its checksums.
func (t *tree) writeTar(w io.Writer) error {
	if t.err != nil {
		return t.err
	}
	archive := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(t.entries)) {
		if err := t.entries[name].write(archive, name); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (e entry) write(archive *tar.Writer, name string) error {
	if e.source == "" {
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: e.link, Mode: 0o777})
	}
	info, err := os.Stat(e.source)
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o755}); err != nil {
		return err
	}
	return copyOf(e.source)(archive)
}

func copyOf(source string) func(io.Writer) error {
	return func(w io.Writer) error {
		file, err := os.Open(source)
		if err != nil {
			return err
		}
		_, err = io.Copy(w, file)
		return errors.Join(err, file.Close())
	}
}
