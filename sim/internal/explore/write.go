package explore

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/userfile"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// write names the file after its content, so that shards and later searches can
// share a folder without overwriting each other.
func (s *search) write(f *Finding, d draft) error {
	body := s.compose(f, d)
	if s.Out == "" {
		return nil
	}
	stem := strings.Join(append(slices.Clone(f.Bugs), f.Symptom), "-")
	sum := sha256.Sum256([]byte(body))
	file := filepath.Join(s.Out, fmt.Sprintf("%s-%x.yaml", strings.ReplaceAll(stem, "/", "-"), sum[:3]))
	if err := userfile.Write(file, 0o666, userfile.Text(f.YAML)); err != nil {
		return fmt.Errorf("keep a failing scenario: %w", err)
	}
	f.File = file
	return nil
}

// readBack returns the scenario that the finding's file will hold if it is confirmed, with the
// same paths and line numbers. It lacks fails, so that its run fails.
func (s *search) readBack(f Finding, d draft) (*scenario.Scenario, error) {
	f.Confirmed = true
	s.compose(&f, d)
	scenarios, err := s.Registry.Read(filepath.Join(s.Out, f.Symptom+".yaml"), []byte(strings.Replace(f.YAML, "\nfails:", "\n#", 1)))
	if err != nil {
		return nil, err
	}
	return scenarios[0], nil
}

// compose sets the finding's YAML, and returns that without its comments.
func (s *search) compose(f *Finding, d draft) (body string) {
	doc := d.document()
	head := yamldoc.NewMap().With("name", yamldoc.Text(title(f.Symptom, d)))
	if len(f.Bugs) == 1 && f.Symptom != result.SymptomError {
		head = head.With("reproduces", yamldoc.NewMap().With(f.Bugs[0], yamldoc.Text(f.Symptom)))
	}
	// No switch mends a real agent, so its file records the failure.
	if len(d.agents) > 0 && f.Confirmed && f.Symptom != result.SymptomError {
		head = head.With("fails", yamldoc.Text(f.Symptom))
	}
	// The draft of an error may not be valid, and is then written as it is.
	if sc, err := s.Registry.Parse(doc); err == nil {
		doc = rebase(doc, sc, s.Out)
		if required := sc.Features(); len(required) > 0 {
			head, doc = head.With("requires", words(required...)), doc.Without("requires")
		}
	}
	body = yamldoc.Merge(head, doc).Block()
	message, _, _ := strings.Cut(f.Message, "\n")
	f.YAML = fmt.Sprintf("# Found by netchurn explore, in run %d of seed %d.\n# %s: %s\n", f.Run, s.Seed, f.Symptom, message)
	for _, line := range f.realTimeFacts() {
		f.YAML += "# " + line + "\n"
	}
	f.YAML += body
	return body
}

func title(symptom string, d draft) string {
	const mostNamed = 3
	steps := keySteps(d)
	if len(steps) == 0 {
		return symptom + " in an untroubled cluster"
	}
	var named []string
	for _, step := range steps[max(len(steps)-mostNamed, 0):] {
		named = append(named, strings.TrimSpace(verbOf(step)+" "+step.Entries[0].Value.Text))
	}
	return symptom + " after " + strings.Join(named, " then ")
}

// rebase makes the relative paths of a scenario work from the folder out.
func rebase(doc *yamldoc.Value, sc *scenario.Scenario, out string) *yamldoc.Value {
	named := sc.NamedFiles()
	return rewrite(doc, "", func(_, text string) string {
		path := filepath.Join(sc.Settings.Dir, text)
		if _, err := os.Stat(path); err != nil || filepath.IsAbs(text) || !slices.Contains(named, path) {
			return text
		}
		// A binary's name without a slash would be looked for in PATH.
		if path = relative(out, path); strings.Contains(text, "/") && !strings.Contains(path, "/") {
			return "./" + path
		}
		return path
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
	} else if f.Defects != nil && f.Replays == 0 {
		fmt.Fprintf(&b, "NOT CONFIRMED: the search ended before it had tried fresh clusters. It saw: %s\n", f.Message)
	} else if !f.Confirmed {
		fmt.Fprintf(&b, "NOT CONFIRMED: fresh namespaces gave another result than the search, which saw: %s\n", f.Message)
	}
	if f.Replay != nil {
		b.WriteString(f.Replay.Text())
	}
	for _, line := range f.realTimeFacts() {
		b.WriteString(line + "\n")
	}
	return b.String()
}

// realTimeFacts returns a line for each thing that is known only of a finding in real agents.
func (f *Finding) realTimeFacts() (lines []string) {
	if f.Defects == nil {
		return nil
	}
	defects := make([]string, len(f.Defects))
	for i, d := range f.Defects {
		defects[i] = d.String()
	}
	repeats := fmt.Sprintf("It repeats on %d of %d fresh clusters", f.Repeats, f.Replays)
	switch {
	case f.Replays == 0:
		repeats = "It was not tried on a fresh cluster"
	case f.HealsAfter > 0:
		repeats += fmt.Sprintf(". It is slow, not lasting: it had healed after %.0fs", f.HealsAfter.Seconds())
	case f.Lasts > 0:
		repeats += fmt.Sprintf(", and had not healed after %.0fs", f.Lasts.Seconds())
	}
	return []string{"What is wrong: " + strings.Join(defects, "; ") + ".", repeats + "."}
}
