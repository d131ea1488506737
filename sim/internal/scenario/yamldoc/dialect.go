package yamldoc

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text that the library would take for structure is masked: each character is
// swapped for the Unicode noncharacter that is as far from firstMask as the
// character is into maskable. That keeps the columns. The scalars that come out
// of the library are unmasked.
const firstMask = '\ufdd0'

var maskable = []rune(":{}],-?%|>\u2028\u2029")

func isMask(r rune) bool { return r >= firstMask && int(r-firstMask) < len(maskable) }

func mask(text string) string {
	return strings.Map(func(r rune) rune {
		if i := slices.Index(maskable, r); i >= 0 {
			return firstMask + rune(i)
		}
		return r
	}, text)
}

func unmask(text string) string {
	return strings.Map(func(r rune) rune {
		if isMask(r) {
			return maskable[r-firstMask]
		}
		return r
	}, text)
}

var (
	// variable needs a mask in "{a: p${i}}", where YAML sees a map begin.
	variable = regexp.MustCompile(variablePattern)
	// cleaner masks the colons of "- fd00::", where YAML sees a key, and two
	// separators at which only the library ends a line. It also takes in the
	// no-break spaces of text that was pasted from a web page, and the byte order
	// marks in the middle of files that were joined with cat.
	cleaner = strings.NewReplacer("::", mask("::"), "\u2028", mask("\u2028"), "\u2029", mask("\u2029"),
		"\u00a0", " ", "\u202f", " ", "\n\ufeff", "\n", "\r\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")
)

// source is a file as the library gets to see it.
type source struct {
	file  string
	lines []string
}

func newSource(file string, data []byte) (*source, error) {
	start := Pos{file, 1, 1}
	if len(data) > MaxFileSize {
		return nil, start.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, start.Errorf("%v", err)
	}
	text := string(data)
	if at := strings.IndexFunc(text, isMask); at >= 0 {
		return nil, posOfByte(file, text, at).Errorf("character %U is not allowed in YAML", []rune(text[at:])[0])
	}
	text = variable.ReplaceAllStringFunc(cleaner.Replace(text), mask)
	s := &source{file, strings.Split(strings.TrimRight(text, " \t\n")+"\n", "\n")}
	for i, line := range s.lines {
		// The library refuses the directive "%YAML 1.2".
		if s.lines[i] = strings.TrimRight(line, " \t"); strings.HasPrefix(line, "%YAML ") {
			s.lines[i] = ""
		}
	}
	return s, nil
}

func (s *source) text() string { return strings.Join(s.lines, "\n") }

// documents has the library parse the text. Where it stops at one of the
// liberties, the text is respelled and parsed again, as long as a budget of bytes lasts.
func (s *source) documents() ([]yaml.Node, error) {
	for budget := 2 * MaxFileSize; ; {
		var docs []yaml.Node
		data := []byte(s.text())
		err := yaml.Load(data, &docs, yaml.WithAllDocuments(), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(MaxDepth))))
		failure, ok := errors.AsType[*yaml.LoadError](err)
		if !ok {
			return docs, err
		}
		if budget -= len(data); budget < 0 || !s.respell(failure) {
			return nil, s.explain(failure)
		}
	}
}

// liberties are what scenarios may say and the library refuses. They cannot be
// respelled beforehand, since only a parser knows whether they are within quotes.
var liberties = []struct {
	// problem is part of the library's message.
	problem string
	// line matches the line, with a zero byte put in where the library stopped.
	// Its first group is what to respell.
	line    *regexp.Regexp
	respell func(string) string
}{
	// A word has punctuation, as in [cat, -], [echo, >out], "a: ,b" and {a: b]}.
	{"cannot start any token", regexp.MustCompile(`\x00([-?%|>])`), mask},
	{"node content while parsing a block", regexp.MustCompile(`\x00([,}])\S`), mask},
	{"expected ',' or '}'", regexp.MustCompile(`[^\s\]}]\x00(\])`), mask},
	// A space is left out, as in {nodes:[a]} and [a]#comment.
	{"expected ',' or", regexp.MustCompile(`:(\x00[\[{])`), spaceBefore},
	{"comment without preceding whitespace", regexp.MustCompile(`\x00(#)`), spaceBefore},
	// A tab follows a list's dash, precedes a closing bracket or indents block text.
	{"tab character", regexp.MustCompile(`^ *-([- \t]*\x00\t+)`), tabsToSpaces},
	{"tab character", regexp.MustCompile(`\x00(\s+)[\]},]`), tabsToSpaces},
	{"while scanning a block scalar", regexp.MustCompile(`\x00(\t)`), tabsToSpaces},
	// JSON writes a character beyond U+FFFF as a pair of escapes.
	{"Unicode character escape", regexp.MustCompile(`(\\u\x00[[:xdigit:]]{4}\\u[[:xdigit:]]{4})`), func(pair string) (char string) {
		_ = json.Unmarshal([]byte(`"`+pair+`"`), &char) // Any two escapes are valid JSON.
		return char
	}},
}

func spaceBefore(text string) string  { return " " + text }
func tabsToSpaces(text string) string { return strings.ReplaceAll(text, "\t", " ") }

// respell reports whether the failure was at a liberty, which it has respelled.
func (s *source) respell(failure *yaml.LoadError) bool {
	before, rest := s.cut(failure.Mark)
	line := before + "\x00" + rest
	for _, l := range liberties {
		if !strings.Contains(problem(failure), l.problem) {
			continue
		}
		if at := l.line.FindStringSubmatchIndex(line); at != nil {
			line = line[:at[2]] + l.respell(strings.ReplaceAll(line[at[2]:at[3]], "\x00", "")) + line[at[3]:]
			s.lines[failure.Mark.Line-1] = strings.ReplaceAll(line, "\x00", "")
			return true
		}
	}
	return false
}
