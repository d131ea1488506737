package explore

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// write names the file after its content, so that shards and later searches can
// share a folder without overwriting each other.
func (s *search) write(f *Finding, st story) error {
	doc := s.rebase(st.document())
	head := yamldoc.NewMap().With("name", yamldoc.Text(title(f.Symptom, st)))
	if len(f.Bugs) == 1 && f.Symptom != result.SymptomError {
		head = head.With("reproduces", yamldoc.NewMap().With(f.Bugs[0], yamldoc.Text(f.Symptom)))
	}
	if required := s.required(st); len(required) > 0 {
		head, doc = head.With("requires", words(required...)), doc.Without("requires")
	}
	body := yamldoc.Merge(head, doc).Block()
	message, _, _ := strings.Cut(f.Message, "\n")
	f.YAML = fmt.Sprintf("# Found by netchurn explore, in run %d of seed %d.\n# %s: %s\n%s", f.Run, s.Seed, f.Symptom, withoutLine(message), body)
	if s.Out == "" {
		return nil
	}
	stem := strings.Join(append(slices.Clone(f.Bugs), f.Symptom), "-")
	sum := sha256.Sum256([]byte(body))
	file := filepath.Join(s.Out, fmt.Sprintf("%s-%x.yaml", strings.ReplaceAll(stem, "/", "-"), sum[:3]))
	if err := os.MkdirAll(s.Out, 0o777); err != nil {
		return fmt.Errorf("keep a failing scenario: %w", err)
	}
	if err := os.WriteFile(file, []byte(f.YAML), 0o666); err != nil {
		return fmt.Errorf("keep a failing scenario: %w", err)
	}
	f.File = file
	return nil
}

// required adds to a story's own kernel features those of the rows that it puts,
// so that a lesser kernel skips the file.
func (s *search) required(st story) []string {
	sc, err := s.Registry.Parse(st.document())
	if err != nil {
		return nil
	}
	return appendRequired(sc.Requires, sc.Steps)
}

func appendRequired(names []string, steps []scenario.Step) []string {
	for _, step := range steps {
		switch action := step.Action.(type) {
		case *scenario.Together:
			names = appendRequired(names, action.Steps)
		case *scenario.Tamper:
			if name := action.Table.Requires; name != "" && len(action.Put) > 0 && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// withoutLine drops a line number that is not one of the file being written.
func withoutLine(message string) string {
	before, after, found := strings.Cut(message, " at line ")
	if !found {
		return message
	}
	return before + " before" + strings.TrimLeft(after, "0123456789")
}

func title(symptom string, st story) string {
	const mostNamed = 3
	steps := keySteps(st)
	if len(steps) == 0 {
		return symptom + " in an untroubled cluster"
	}
	var named []string
	for _, step := range steps[max(len(steps)-mostNamed, 0):] {
		named = append(named, strings.TrimSpace(verbOf(step)+" "+subjectOf(step)))
	}
	return symptom + " after " + strings.Join(named, " then ")
}

// rebase makes the relative paths of a scenario work from the folder of failures.
func (s *search) rebase(doc *yamldoc.Value) *yamldoc.Value {
	sc, err := s.Registry.Parse(doc)
	if err != nil {
		return doc
	}
	named := sc.NamedFiles()
	return rewrite(doc, "", func(_, text string) string {
		path := filepath.Join(sc.Settings.Dir, text)
		if _, err := os.Stat(path); err != nil || filepath.IsAbs(text) || !slices.Contains(named, path) {
			return text
		}
		return relative(s.Out, path)
	})
}

func relative(dir, path string) string {
	path, _ = filepath.Abs(path)
	dir, _ = filepath.Abs(dir)
	if rel, err := filepath.Rel(dir, path); err == nil {
		return rel
	}
	return path
}

// Text tells the finding to people: the scenario, and how it fails.
func (f *Finding) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Run %d failed after %.1fs: %s. Its %d steps shrank to %d:\n\n", f.Run, f.After.Seconds(), f.Symptom, f.Unshrunk, f.Steps)
	for line := range strings.Lines(f.YAML) {
		if !strings.HasPrefix(line, "#") {
			b.WriteString("    " + line)
		}
	}
	b.WriteString("\n")
	if f.Symptom == result.SymptomError {
		fmt.Fprintf(&b, "The run could not be carried out, so a move or the engine is at fault: %s\n", f.Message)
	} else if !f.Confirmed {
		fmt.Fprintf(&b, "NOT CONFIRMED: fresh namespaces gave another result than the search, which saw: %s\n", f.Message)
	}
	if f.Replay != nil {
		b.WriteString(f.Replay.Text())
	}
	return b.String()
}
