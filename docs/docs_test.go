// Package docs is not part of the API: it tests the manual.
package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
)

var (
	yamlBlock = regexp.MustCompile("(?ms)^```yaml\n(.*?)^```")
	anyBlock  = regexp.MustCompile("(?ms)^```.*?^```")
	hasSteps  = regexp.MustCompile(`(?m)^steps:`)
	link      = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func pages(t *testing.T) []string {
	paths := []string{"../README.md"}
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// examples are the YAML blocks that have steps. Files that they name are relative to the page.
func examples(t *testing.T) (all []*enginetest.Scenario) {
	r := enginetest.Registry(t, enginetest.Systems())
	for _, page := range pages(t) {
		text := read(t, page)
		for _, at := range yamlBlock.FindAllStringSubmatchIndex(text, -1) {
			if block := text[at[2]:at[3]]; hasSteps.MatchString(block) {
				// Blank lines in front make errors name the line of the page.
				scenarios, err := r.Read(page, []byte(strings.Repeat("\n", strings.Count(text[:at[2]], "\n"))+block))
				require.NoError(t, err)
				all = append(all, scenarios...)
			}
		}
	}
	require.NotEmpty(t, all)
	return all
}

func runExamples(t *testing.T, inGuest bool) {
	for _, sc := range examples(t) {
		if inGuest != (len(sc.Requires) > 0) {
			continue
		}
		t.Run(sc.File+"/"+sc.Name, func(t *testing.T) {
			if sc.Fails != "" {
				enginetest.Known(t, sc)
				return
			}
			enginetest.Passes(t, sc)
			for bug, symptom := range sc.Reproduces {
				_ = enginetest.Fails(t, sc, symptom, bug)
			}
		})
	}
}

func TestExamples(t *testing.T)      { runExamples(t, false) }
func TestGuestExamples(t *testing.T) { runExamples(t, true) }

func TestTheAgentThatRunsIsTheOneShown(t *testing.T) {
	files, err := filepath.Glob("noderoutes/*")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		shown := strings.Contains(read(t, "your-agent.md"), "\n"+read(t, file)+"```")
		assert.True(t, shown, "your-agent.md does not show %s as it is", file)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, m := range link.FindAllStringSubmatch(anyBlock.ReplaceAllString(read(t, page), ""), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); !assert.NoError(t, err, page) || m[2] == "" {
				continue
			}
			var slugs []string
			for _, h := range heading.FindAllStringSubmatch(read(t, target), -1) {
				slugs = append(slugs, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
			}
			assert.Contains(t, slugs, m[2], "%s links to %s", page, target)
		}
	}
}

func TestEveryNameIsDocumented(t *testing.T) {
	var manual strings.Builder
	for _, page := range pages(t) {
		manual.WriteString(read(t, page))
	}
	l := enginetest.Registry(t, enginetest.Systems()).All
	excuses := []string{
		"link-cut", "mtu-mismatch", "node-deleted", "api-unreachable", "address-clash", "process-behind", "tampered", "del-pending",
		"terminating", "allowed", "expect-any",
	}
	for _, system := range l.Systems {
		for _, excuse := range system.Traffic.Excuses {
			excuses = append(excuses, excuse.Name)
		}
	}
	for text, names := range map[string][]string{
		read(t, "verdicts.md"): slices.Concat(excuses, l.Warnings),
		read(t, "language.md"): slices.Concat(l.VerbNames(), l.KindNames(), l.Invariants),
		manual.String():        slices.Concat(l.TableNames(), l.BugNames()),
	} {
		for _, name := range names {
			assert.True(t, strings.Contains(text, "`"+name+"`") || strings.Contains(text, "`"+name+":"), "nothing explains %s", name)
		}
	}
}
