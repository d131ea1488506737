package yamldoc

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const (
	noAnchor    = "no anchor %s is complete before here in this document%s"
	noColon     = `want "key: value", with a space after the colon, got %s`
	notAComment = `a comment begins with "#", in JSON files too`
)

var (
	slashComment = regexp.MustCompile(`^\s*/[/*]`)
	anchorName   = regexp.MustCompile(`&[\w-]+`)
)

// explain says what the library's failure means, at the place to mend.
func (s *source) explain(failure *yaml.LoadError) error {
	if failure.Stage == yaml.ReaderStage {
		return posOfByte(s.file, s.text(), failure.Mark.Index).Errorf("%s; save the file as plain text in UTF-8", failure.Message)
	}
	if err := s.foreignLine(); err != nil {
		return err
	}
	// The library stopped at here, in a construct that began at start.
	here := Pos{s.file, max(failure.Mark.Line, 1), max(failure.Mark.Column, 1)}
	start := Pos{s.file, failure.ContextMark.Line, failure.ContextMark.Column}
	before, rest := s.cut(failure.Mark)
	_, begun := s.cut(failure.ContextMark)
	rest, begun = unmask(rest), unmask(begun)
	says := func(part string) bool { return strings.Contains(failure.Message, part) }
	switch {
	case says("max depth"):
		return here.Errorf(tooDeep, MaxDepth)
	case says("unknown anchor"):
		name := strings.TrimSuffix(strings.TrimPrefix(failure.Message, "unknown anchor '"), "' referenced")
		var known []string
		for _, anchor := range anchorName.FindAllString(s.text(), -1) {
			known = append(known, anchor[1:])
		}
		return here.Errorf(noAnchor, quoteShort(unmask(name)), Suggest(name, known))
	case strings.HasPrefix(rest, "\t"):
		return here.Errorf("the line is indented with a tab; YAML needs spaces")
	case says("unexpected end of stream"), says("unexpected document indicator"):
		return start.Errorf("this quote is never closed")
	case says("could not find expected ':'"):
		return start.Errorf(noColon, quoteShort(begun))
	case says("mapping values are not allowed") && strings.Contains(before, ": "):
		return here.Errorf(`a value that contains ": " needs quotes, and a second key needs a line of its own`)
	case says("mapping values are not allowed"):
		return here.Errorf(`this key continues the text before it; check the indentation, and that each key has its ":"`)
	case says("sequence entries are not allowed"):
		return here.Errorf(`a list with "-" starts on the line after its key`)
	case says("expected ',' or"):
		return unclosedBracket(start, here, begun, rest)
	case says("<document start>") && strings.HasPrefix(rest, "{"):
		return here.Errorf(`unexpected "{"; between two documents goes a line of "---"`)
	case says("cannot start any token"):
		return here.Errorf("text that starts with %.1q needs quotes", rest)
	case failure.Stage == yaml.ParserStage && rest == "":
		return here.Errorf("a value or a closing bracket is missing at the end of the file")
	case failure.Stage == yaml.ParserStage && says("did not find"):
		return here.Errorf("unexpected %s; check the indentation and the brackets", quoteShort(rest))
	default:
		return here.Errorf("%s", problem(failure))
	}
}

// unclosedBracket is the error for a list or map whose text is begun, and in
// which rest follows an item.
func unclosedBracket(start, here Pos, begun, rest string) error {
	switch {
	case rest == "":
		return start.Errorf("this %.1q is never closed", begun)
	case here.Line != start.Line:
		return start.Errorf(`this %.1q is not closed, or a "," is missing before line %d, column %d`, begun, here.Line, here.Column)
	case rest[0] == '{':
		return here.Errorf(`want "," or a closing bracket before "{"; inside brackets, text such as "${name}" needs quotes`)
	case rest[0] == ':':
		return here.Errorf(`a "," is missing before this key, or a value that contains ": " needs quotes`)
	default:
		return here.Errorf(`want "," or a closing bracket before %s`, quoteShort(rest))
	}
}

// foreignLine finds a line that is not YAML at all. The library often stops
// only at some later place.
func (s *source) foreignLine() error {
	for i, line := range s.lines {
		switch at := (Pos{s.file, i + 1, 1}); {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "```"):
			return at.Errorf("this is a Markdown code fence; the file should hold only what is between the fences")
		case strings.HasPrefix(line, "<<<<<<<"):
			return at.Errorf("this is the marker of an unresolved merge conflict")
		case slashComment.MatchString(line):
			return at.Errorf(notAComment)
		}
	}
	return nil
}

func (s *source) pos(n *yaml.Node) Pos { return Pos{s.file, n.Line, n.Column} }

// posOfByte returns the place of the character that holds a byte of the text.
func posOfByte(file, text string, offset int) Pos {
	before := strings.ToValidUTF8(text[:min(offset, len(text))], "")
	return Pos{file, 1 + strings.Count(before, "\n"), 1 + utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])}
}

// cut splits a line at a place that the library names.
func (s *source) cut(at yaml.Mark) (before, rest string) {
	if at.Line < 1 || at.Line > len(s.lines) {
		return "", ""
	}
	line := s.lines[at.Line-1]
	for i := range line {
		if at.Column--; at.Column == 0 {
			return line[:i], line[i:]
		}
	}
	return line, ""
}

func problem(failure *yaml.LoadError) string {
	return strings.TrimSpace(failure.Message + " " + failure.ContextMsg)
}
