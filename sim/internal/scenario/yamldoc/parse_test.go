package yamldoc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(t testing.TB, text string) *Value {
	t.Helper()
	docs, err := Parse("f", []byte(text))
	require.NoError(t, err, text)
	require.Len(t, docs, 1)
	return docs[0]
}

var goodFiles = []struct{ name, text, want string }{
	{"block", "a: 1\nb:\n  - x\n  - c: 2\n    d: 3\ne:\n- - y\n-\nf:\n", "{a: 1, b: [x, {c: 2, d: 3}], e: [[y], null], f: null}"},
	{"CRLF and BOM", "\ufeffa: 1\r\nb:\r\n  - x\r\n", "{a: 1, b: [x]}"},
	{"comments", "# top\na: x#y # side\n# between\nb: [1, # in\n  2]\nc: # after\n  d: 1\n", `{a: "x#y", b: [1, 2], c: {d: 1}}`},
	{"documents", "%YAML 1.2\n---\n---\na: 1\n---\n# none\n---\nb: 1\n...\nc: 1\n---", "{a: 1} {b: 1} {c: 1}"},
	{"words are not typed", "[no, 1, 0x1F, 010, 1.10, 1e3, ~, 'null', -1]", `[no, 1, 0x1F, 010, 1.10, 1e3, null, "null", -1]`},
	{"keys are not typed", "1: a\nno: b\nnull: c", `{1: a, no: b, "null": c}`},
	{"IPv6 in block", "a: fd00::\nb: ::\nc:\n  - fd00:: # c\n  - ::1\nfd00::: ::/0", `{a: "fd00::", b: "::", c: ["fd00::", "::1"], "fd00::": "::/0"}`},
	{"IPv6 in flow", "{a: fd00::, b: [1:2::, ::1, fd00::1, fd00::/64, ::], c: fd00::}", `{a: "fd00::", b: ["1:2::", "::1", fd00::1, fd00::/64, "::"], c: "fd00::"}`},
	{"variables", "- {create: pod/p${i}, ip: fd00::${i}}\n- [${i}, '${i}']", `[{create: "pod/p${i}", ip: "fd00::${i}"}, ["${i}", "${i}"]]`},
	{"JSON", "{\n\t\"a\":1,\n\t\"b\" :[null,true,{\"c\":\"x:y\\u00e9\\/\"}],\"d\":{}\n}", `{a: 1, b: [null, true, {c: "x:yé/"}], d: {}}`},
	{"tabs between words", "a:\t1\t# c\n\t\nb: [1,\t2]", "{a: 1, b: [1, 2]}"},
	{"no-break spaces", "a:\u00a01\nb:\n\u00a0\u00a0c: \"\\u00a0\"", `{a: 1, b: {c: "\u00a0"}}`},
	{"text", "a: |\n  x: 1\n  y\nb: >-\n  p\n  q\nc: one\n  two\nd: 'it''s'\ne: |\nf: 1", `{a: "x: 1\ny\n", b: p q, c: one two, d: "it's", e: "", f: 1}`},
	{"anchors", "a: &x [1]\nb: *x\nc: &y\n  d: &z 2\ne: [*y, *z]\nf: &n\ng: *n", "{a: [1], b: [1], c: {d: 2}, e: [{d: 2}, 2], f: null, g: null}"},
	{"merge keys", "- &x {a: 1, b: 1}\n- &y {a: 2, c: 2}\n- {d: 3, <<: [*x, *y], b: 3}\n- <<: *x\n  a: 4", "[{a: 1, b: 1}, {a: 2, c: 2}, {d: 3, a: 1, b: 3, c: 2}, {a: 4, b: 1}]"},
	{"tags", "a: !!str 1\nb: !!int 2\nc: !!str null\nd: !!map\n  e: 1", `{a: "1", b: 2, c: "null", d: {e: 1}}`},
	{"pairs in a list", "[udp: {}, a: 1, b,]", "[{udp: {}}, {a: 1}, b]"},
	{"flow over lines", "a: {\n  b: 1,\n  c: ,\n}\nd: 1", "{a: {b: 1, c: null}, d: 1}"},
}

func TestParse(t *testing.T) {
	for _, c := range goodFiles {
		t.Run(c.name, func(t *testing.T) {
			docs, err := Parse("f", []byte(c.text))
			require.NoError(t, err)
			assert.Equal(t, "["+c.want+"]", fmt.Sprint(docs))
		})
	}
}

var badFiles = []struct{ text, want string }{
	{"", "f:1:1: the file is empty"},
	{"# nothing\n---\n", "f:1:1: the file is empty"},
	{"\xff\xfea\x00", "f:1:1: the file is UTF-16"},
	{"a\x00:\x00", "f:1:1: the file is UTF-16"},
	{"a: 1\nb: caf\xe9", "f:2:7: byte 0xe9 is not valid UTF-8"},
	{"a: \x1b", "f:1:4: character U+001B"},
	{"a:\n\t- x", "f:2:1: the line is indented with a tab"},
	{"a: 1\nb: 2\na: 3", `f:3:1: duplicate key "a", first given at line 1, column 1`},
	{"{a: 1, 'a': 2}", `f:1:8: duplicate key "a", first given at line 1, column 2`},
	{"a: [x, y", `f:1:4: this "[" is never closed`},
	{"- {a: 1\n- {b: 2}", `f:1:3: this "{" is not closed`},
	{"a: {b: 1 c: 2}", `f:1:8: a "," or "}" is missing in "1 c: 2"`},
	{"a: {b: [1] c: 2}", `f:1:12: want "," or "}" before "c"`},
	{"a: [ping, ${pod/web}]", `f:1:12: want "," or "]" before "{"; inside brackets, text such as "${name}" needs quotes`},
	{"a: {b: 1, c}", `f:1:11: want "key: value"`},
	{"a: {b:1}", `f:1:5: want "key: value", with a space`},
	{"a: 1\nb:2\n", `f:2:1: want "key: value", with a space`},
	{"a: 'x", "f:1:4: this quote is never closed"},
	{`a: "C:\users"`, `f:1:4: \users is not an escape`},
	{"a: 1\n b: 2", "f:2:3: this key continues the text on line 1"},
	{"a:\n    b: 1\n  c: 2", `f:3:3: unexpected "c"; check the indentation`},
	{"- a: 1\n    - b: 2\n", "check the indentation"},
	{"a: b: c", `f:1:4: a value that contains ": " needs quotes`},
	{"a: - b", `f:1:4: a list with "-" starts on the line after`},
	{"a: [1]]", `f:1:7: unexpected "]"`},
	{"a: &web 1\nb: *wbe", `f:2:4: no anchor "wbe" is complete before here in this document (did you mean "web"?)`},
	{"a: &x [*x]", `f:1:8: no anchor "x"`},
	{"a: &x 1\n---\nb: *x", `f:3:4: no anchor "x"`},
	{"<<: 1", `f:1:5: "<<" merges a map`},
	{"a: !include x", `f:1:4: the tag "!include" is not supported`},
	{"```yaml\na: 1\n```", "f:1:1: this is a Markdown code fence"},
	{"a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> main", "f:2:1: this is the marker of an unresolved merge conflict"},
	{"{\n  // why\n  \"a\": 1\n}", `f:2:1: a comment begins with "#"`},
	{"{\"a\": 1}\n{\"a\": 2}", `f:2:1: unexpected "{"; between two documents goes a line of "---"`},
	{"? a\n: b", `f:1:1: keys that start with "?"`},
}

func TestParseErrors(t *testing.T) {
	for _, c := range badFiles {
		_, err := Parse("f", []byte(c.text))
		assert.ErrorContains(t, err, c.want, "%q", c.text)
	}
}

func TestPositions(t *testing.T) {
	v := parse(t, "\ufeffa: 1   \r\nb:\t{é: p${i}, c: fd00::, d: \"\\t\", e: !!str x, f: y}\r\ng:\r\n  - z\r\n")
	b := v.Get("b")
	assert.Equal(t, Pos{"f", 1, 4}, v.Get("a").Pos)
	assert.Equal(t, Pos{"f", 2, 4}, b.Pos)
	assert.Equal(t, Pos{"f", 2, 15}, b.Entries[1].Pos)
	assert.Equal(t, Pos{"f", 2, 35}, b.Entries[3].Pos)
	assert.Equal(t, Pos{"f", 2, 50}, b.Get("f").Pos)
	assert.Equal(t, Pos{"f", 4, 5}, v.Get("g").Items[0].Pos)
}

func TestLimits(t *testing.T) {
	laughs, chain := "a0: &a0 [x]\n", "a0: &a0 [x]\n"
	for i := range MaxDepth {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i+1, i)
	}
	for _, c := range []struct{ text, want string }{
		{laughs, "aliases expand to more than"},
		{"a: &a " + strings.Repeat("x", 64_000) + "\nb: [" + strings.Repeat("*a, ", 1001) + "]", "aliases expand to more than"},
		{chain, "nested deeper than"},
		{strings.Repeat("[", 10_000), "nested deeper than"},
		{strings.Repeat("- ", 10_000), "nested deeper than"},
		{strings.Repeat("#", MaxFileSize+1), "larger than the limit of 4 MiB"},
		{"a: '" + strings.Repeat(" ", MaxBlanks+1) + "'", "blanks in a row"},
	} {
		_, err := Parse("f", []byte(c.text))
		assert.ErrorContains(t, err, c.want)
	}
	parse(t, strings.Repeat("[", MaxDepth)+strings.Repeat("]", MaxDepth))
}

func TestReadFile(t *testing.T) {
	dir := t.TempDir()
	path, pipe := filepath.Join(dir, "a.yml"), filepath.Join(dir, "pipe")
	_, err := ReadFile(path)
	require.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, os.WriteFile(path, []byte("a: 1"), 0o600))
	docs, err := ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, Pos{path, 1, 4}, docs[0].Get("a").Pos)

	require.NoError(t, os.Truncate(path, 1<<32))
	_, err = ReadFile(path)
	require.ErrorContains(t, err, "larger than the limit")

	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	for _, path := range []string{dir, pipe} {
		_, err = ReadFile(path)
		assert.EqualError(t, err, "read "+path+": not a regular file")
	}
}

// FuzzParse checks that every error has a place, and that whatever parses can
// be written and read back.
func FuzzParse(f *testing.F) {
	for _, c := range goodFiles {
		f.Add(c.text)
	}
	for _, c := range badFiles {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		docs, err := Parse("f", []byte(text))
		if err != nil {
			require.Regexp(t, `^f:[1-9]\d*:[1-9]\d*: \S`, err.Error())
			return
		}
		for _, doc := range docs {
			require.Equal(t, doc.String(), parse(t, doc.String()).String())
			require.Equal(t, doc.String(), parse(t, doc.Block()).String())
		}
	})
}

// BenchmarkParse shows that the time for a step does not grow with the file.
func BenchmarkParse(b *testing.B) {
	for _, steps := range []int{50, 5000} {
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			data := []byte("steps:\n" + strings.Repeat("  - {send: pod/a, to: pod/b, expect: {via: esp}}\n", steps))
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				_, err := Parse("f", data)
				require.NoError(b, err)
			}
		})
	}
}
