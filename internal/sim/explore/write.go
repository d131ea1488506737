package explore

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/sim/engine"
	"github.com/netchurn/netchurn/internal/sim/yamldoc"
)

// write names the file after its content, so that shards and later searches can
// share a folder without overwriting each other.
func (s *search) write(f *Finding, st story) error {
	doc := st.document()
	if st.file != "" {
		doc = rebase(doc, filepath.Dir(st.file), s.Out)
	}
	head := yamldoc.NewMap().With("name", yamldoc.Text(title(f)))
	if len(f.Bugs) == 1 && f.Symptom != engine.SymptomError {
		head = head.With("reproduces", yamldoc.NewMap().With(f.Bugs[0], yamldoc.Text(f.Symptom)))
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

// withoutLine drops a line number that is not one of the file being written.
func withoutLine(message string) string {
	before, after, found := strings.Cut(message, " at line ")
	if !found {
		return message
	}
	return before + " before" + strings.TrimLeft(after, "0123456789")
}

func title(f *Finding) string {
	const mostIngredients = 4
	if len(f.ingredients) == 0 || len(f.ingredients) > mostIngredients {
		return fmt.Sprintf("%s in %d steps", f.Symptom, f.Steps)
	}
	return f.Symptom + " after " + strings.Join(f.ingredients, " and ")
}

// rebase makes the relative paths of a scenario in one folder work from another.
func rebase(v *yamldoc.Value, from, to string) *yamldoc.Value {
	out := *v
	out.Items, out.Entries = slices.Clone(v.Items), slices.Clone(v.Entries)
	for i, item := range v.Items {
		out.Items[i] = rebase(item, from, to)
	}
	for i, e := range v.Entries {
		out.Entries[i].Value = rebase(e.Value, from, to)
		if e.Value.Text == "" || filepath.IsAbs(e.Value.Text) || !slices.Contains([]string{"pcap", "bytecode", "object", "config", "path"}, e.Key) {
			continue
		}
		path := filepath.Join(from, e.Value.Text)
		if _, err := os.Stat(path); err == nil {
			out.Entries[i].Value = yamldoc.Text(relative(to, path))
		}
	}
	return &out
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
	if f.Symptom == engine.SymptomError {
		fmt.Fprintf(&b, "The run could not be carried out, so a move or the engine is at fault: %s\n", f.Message)
	} else if !f.Confirmed {
		fmt.Fprintf(&b, "NOT CONFIRMED: fresh namespaces gave another result than the search, which saw: %s\n", f.Message)
	}
	if f.Replay != nil {
		b.WriteString(f.Replay.Text())
	}
	return b.String()
}
