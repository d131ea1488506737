package evidence

import (
	"os"
	"regexp"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

var documentStart = regexp.MustCompile(`(?m)^---(\s|$)`)

// document returns the scenario without the other documents of its file. Its
// comments and line numbers stay, as long as the file, or the text that stands for it, still says the same.
func document(sc *scenario.Scenario, text string) string {
	data := []byte(text)
	if text == "" && isRegular(sc.File) {
		data, _ = os.ReadFile(sc.File)
	}
	source, start, end := string(data), 0, len(data)
	for _, at := range documentStart.FindAllStringIndex(source, -1) {
		if strings.Count(source[:at[0]], "\n") >= sc.Doc.Pos.Line {
			end = at[0]
			break
		}
		start = at[0]
	}
	for _, candidate := range []string{source, strings.Repeat("\n", strings.Count(source[:start], "\n")) + source[start:end]} {
		if docs, err := yamldoc.Parse(sc.File, []byte(candidate)); err == nil && len(docs) == 1 && docs[0].String() == sc.Doc.String() {
			return candidate
		}
	}
	return sc.Doc.Block()
}
