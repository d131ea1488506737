// Package mention finds the files that a program is likely to open, from the words of its
// command and of its scripts. It errs towards too many, since a copy that lacks one is useless.
package mention

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxText is the size of the largest file that is read for its words.
const maxText = 1 << 20

// Search collects the paths that are relative to one working folder.
type Search struct {
	dir string
	// Paths are regular files, and folders of which all may be used.
	Paths []string
}

// From starts a search for a program whose working folder is dir.
func From(dir string) *Search { return &Search{dir: dir} }

// Arguments adds the files and folders that arguments name, alone or as in --config=x, and
// the files that they name as a shell's command would.
func (s *Search) Arguments(arguments ...string) {
	for _, argument := range arguments {
		_, value, _ := strings.Cut(argument, "=")
		for _, name := range []string{argument, value} {
			s.Folder(name)
			s.File(name)
		}
		s.Text(argument)
	}
}

// Folder adds a folder, unless it holds the working folder, and so perhaps a whole project.
func (s *Search) Folder(name string) {
	path := filepath.Join(s.dir, name)
	back, err := filepath.Rel(absolute(path), absolute(s.dir))
	if err != nil || filepath.IsLocal(back) || filepath.IsAbs(name) {
		return
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() && !slices.Contains(s.Paths, path) {
		s.Paths = append(s.Paths, path)
	}
}

func absolute(path string) string {
	path, _ = filepath.Abs(path) // Without a working folder, no relative path is found anyway.
	return path
}

// File adds a file, and what it names if it is a script.
func (s *Search) File(name string) {
	if !filepath.IsAbs(name) {
		s.Program(filepath.Join(s.dir, name))
	}
}

// Text adds the files that the words of a text name.
func (s *Search) Text(text string) {
	for _, word := range Words(text) {
		s.File(word)
	}
}

// ownFolder matches what is left in a word of $here/ or $(dirname "$0")/.
var ownFolder = regexp.MustCompile(`^(\$\w+)?/`)

// Program adds a file by its path from this process's folder. A script may also name what lies beside it.
func (s *Search) Program(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || slices.Contains(s.Paths, path) {
		return
	}
	s.Paths = append(s.Paths, path)
	for _, word := range Words(Script(path)) {
		s.File(word)
		if ownFolder.MatchString(word) {
			s.Program(filepath.Join(filepath.Dir(path), ownFolder.ReplaceAllString(word, "")))
		}
	}
}

// Script returns the text of a script, and nothing for any other file.
func Script(path string) string {
	text := Read(path)
	if strings.HasPrefix(text, "#!") || slices.Contains([]string{".sh", ".bash", ".py"}, filepath.Ext(path)) {
		return text
	}
	return ""
}

// Read returns nothing unless the path is that of a small file of text.
func Read(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxText {
		return ""
	}
	data, err := os.ReadFile(path)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return ""
	}
	return string(data)
}

var (
	comment = regexp.MustCompile(`(?m)^\s*#.*`)
	bare    = regexp.MustCompile("[^\\s\"'`=:,;|&<>(){}\\[\\]]+")
	quoted  = regexp.MustCompile(`"([^"\n]+)"|'([^'\n]+)'`)
)

// Words returns all that could be a path in a script or a configuration, outside its lines of comment.
func Words(text string) []string {
	text = comment.ReplaceAllString(text, "")
	words := bare.FindAllString(text, -1)
	for _, match := range quoted.FindAllStringSubmatch(text, -1) {
		words = append(words, match[1]+match[2])
	}
	slices.Sort(words)
	return slices.Compact(words)
}
