package yamldoc

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAScalarKeepsItsText(t *testing.T) {
	for written, want := range map[string]string{
		"a\tb  c\t# why":                    "a\tb  c",
		"é\u00a0日本\u202f😀":                  "é\u00a0日本\u202f😀",
		"a\tb \n  \tc\n\n  d":               "a\tb c\nd",
		"a\n  - b\n    c":                   "a - b c",
		"'\ta\t''\u00a0 '":                  "\ta\t'\u00a0 ",
		"'a\t\n  '' b\n\n  c'":              "a ' b\nc",
		"\"\ta\t\\\t\u00a0\"":               "\ta\t\t\u00a0",
		"\"a\\ \n  b \\\n  \\ c\"":          "a  b  c",
		`"\e\x41\xe9\ufdd0\ud83d\ude00\\u"`: "\x1bAé\ufdd0😀\\u",
		"!!str \"a\tb\"":                    "a\tb",
		"|\n  a\tb \t\n  \tc\u00a0":         "a\tb \t\n\tc\u00a0\n",
		"|\n\n  \ta\n  b":                   "\n\ta\nb\n",
		"|\n  \u00a0a\n  b":                 "\u00a0a\nb\n",
		"|\n\u00a0\u00a0a\n\u00a0\u00a0 b":  "a\n b\n",
		"|\n  a\n    \n  # b\n # why":       "a\n  \n# b\n",
		"|- # why\n  a  \n\n":               "a  ",
		"|+\n  a\n\n":                       "a\n\n\n",
		"|1\n   a\n b":                      "  a\nb\n",
		">\n  a \n  b\n\n  c\n  \td\n  e":   "a  b\nc\n\td\ne\n",
		">-\n  a\n    b\n    c\n\n  d":      "a\n  b\n  c\n\nd",
		"010":                               "010",
		"1.10":                              "1.10",
		"0x1f":                              "0x1f",
		"1e3":                               "1e3",
		"No":                                "No",
	} {
		for _, after := range []string{"\n", "\nother: 1"} {
			for _, lineEnd := range []string{"\n", "\r\n"} {
				var got struct{ Text, Other string }
				file := strings.ReplaceAll("text: "+written+after, "\n", lineEnd)
				require.NoError(t, Decode(parse(t, file), &got))
				assert.Equal(t, want, got.Text, "%q", file)
			}
		}
	}
}

// texts favours the characters that mean something to YAML.
var texts = rapid.OneOf(rapid.String(), rapid.Custom(func(t *rapid.T) string {
	pieces := append(strings.Split(" \t\n\r\u00a0\u0085\u2028\ufeff\ufdd0\x00é😀#:,-?[]{}|>'\"\\&*!%@`/a01.", ""),
		"${i}", "::", "<<", "---", "null", "~", "no", "010", "0x1f", "1.10", strings.Repeat(" ", MaxBlanks))
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "pieces"), "")
}))

func TestWhatIsWrittenReadsBackAsTheSameText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key, text := texts.Draw(t, "key"), texts.Draw(t, "text")
		v := NewMap().With(key, NewList(NewMap().With(key, Text(text)), Text(text)))
		for _, written := range []string{v.String(), v.Block()} {
			docs, err := Parse("f", []byte(written))
			require.NoError(t, err, written)
			items := docs[0].Get(key).Items
			for _, got := range []*Value{items[0].Get(key), items[1]} {
				require.Equal(t, Scalar, got.Kind, written)
				require.Equal(t, text, got.Text, written)
			}
		}
	})
}

func TestTheLinesOfALiteralBlockAreKept(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.StringMatching("[a#\t\u00a0-]").Draw(t, "first")
		text := first + rapid.StringMatching("[a \t\n\u00a0é#:|>'\"\\\\{-]{0,30}").Draw(t, "rest") + "\n"
		body := strings.ReplaceAll("\n"+strings.TrimSuffix(text, "\n"), "\n", "\n      ")
		docs, err := Parse("f", []byte("steps:\n  - stdin: |+"+body+"\n    after: 1\n"))
		require.NoError(t, err)
		got, err := json.Marshal(docs[0].Get("steps").Items[0])
		require.NoError(t, err)
		want, err := json.Marshal(map[string]any{"stdin": text, "after": 1})
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(got))
	})
}
