package yamldoc

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/goccy/go-yaml/token"
)

// The scanner finds where a scalar is, but it is given spaces in place of other blanks,
// and it misreads some folds and escapes. So the text comes from the file itself.

// lineBreaks matches the end of a line in unquoted or quoted text, with the empty
// lines and the indentation that follow.
const lineBreaks = `[ \t]*\n[\n` + blanks + `]*`

var (
	inPlain  = regexp.MustCompile(lineBreaks)
	inSingle = regexp.MustCompile(`''|` + lineBreaks)
	inDouble = regexp.MustCompile(`\\\n[\n` + blanks + `]*|\\u[dD][89abAB]..\\u....|\\(x..|u....|U.{8}|.)|` + lineBreaks)
)

// fold makes a space of one line break, and drops the first of several.
func fold(breaks string) string {
	if count := strings.Count(breaks, "\n"); count > 1 {
		return strings.Repeat("\n", count-1)
	}
	return " "
}

// exactText returns the text of a lexeme that is not part of a block scalar.
func (s *source) exactText(l, previous lexeme) (text string, err error) {
	switch {
	case l.typ == token.StringType && strings.ContainsAny(l.text, " \n"):
		return s.plainText(l, previous)
	case l.typ == token.SingleQuoteType:
		return inSingle.ReplaceAllStringFunc(s.quotedAt(l.pos), func(match string) string {
			if match == "''" {
				return "'"
			}
			return fold(match)
		}), nil
	case l.typ == token.DoubleQuoteType:
		text = inDouble.ReplaceAllStringFunc(s.quotedAt(l.pos), func(match string) string {
			if match[0] != '\\' {
				return fold(match)
			}
			meant, ok := unescape(match)
			if !ok && err == nil {
				err = l.pos.Errorf("%s is not an escape; in single quotes, a backslash is only text", match)
			}
			return meant
		})
		return text, err
	default:
		return l.text, nil
	}
}

// plainText returns unquoted text that has blanks in it.
func (s *source) plainText(l, previous lexeme) (string, error) {
	afterPrevious := previous.pos
	afterPrevious.Column += utf8.RuneCountInString(previous.text)
	// The scanner misplaces text that ends a document, if one of its lines begins with a dash.
	for _, at := range []Pos{l.pos, afterPrevious} {
		if written, ok := cutSameWords(s.from(at), l.text); ok {
			return inPlain.ReplaceAllStringFunc(strings.TrimLeftFunc(written, isBlank), fold), nil
		}
	}
	return "", l.pos.Errorf("the text %s needs quotes", quoteShort(l.text))
}

// cutSameWords returns the start of written, if only its blanks differ from those of text.
func cutSameWords(written []rune, text string) (start string, ok bool) {
	end := 0
	for _, r := range text {
		if isBlank(r) {
			continue
		}
		for end < len(written) && isBlank(written[end]) {
			end++
		}
		if end == len(written) || written[end] != r {
			return "", false
		}
		end++
	}
	return string(written[:end]), true
}

func isBlank(r rune) bool { return r == '\n' || strings.ContainsRune(blanks, r) }

// quotedAt returns what is between the quote at a place and the one that closes it.
func (s *source) quotedAt(at Pos) string {
	rest := s.from(at)
	for i := 1; i < len(rest); i++ {
		switch quote := rest[0]; {
		case quote == '"' && rest[i] == '\\', quote == '\'' && rest[i] == quote && rest[i+1] == quote:
			i++
		case rest[i] == quote:
			return string(rest[1:i])
		}
	}
	return ""
}

// ownEscapes are those of YAML that Go does not have, by the character after the backslash.
var ownEscapes = map[byte]string{
	'0': "\x00", 'e': "\x1b", ' ': " ", '\t': "\t", '/': "/", 'N': "\u0085", '_': "\u00a0", 'L': "\u2028", 'P': "\u2029",
}

func unescape(escape string) (text string, ok bool) {
	if text, ok := ownEscapes[escape[1]]; ok {
		return text, true
	}
	if escape[1] == '\n' {
		return strings.Repeat("\n", strings.Count(escape, "\n")-1), true
	}
	// JSON writes a character beyond U+FFFF as two halves.
	if first, second, isPair := strings.Cut(escape[2:], `\u`); isPair {
		high, badHigh := strconv.ParseUint(first, 16, 16)
		low, badLow := strconv.ParseUint(second, 16, 16)
		return string(utf16.DecodeRune(rune(high), rune(low))), badHigh == nil && badLow == nil
	}
	r, _, _, err := strconv.UnquoteChar(escape, '"')
	return string(r), err == nil
}

// blockText returns the text below a header such as "|" or ">-". parent is the
// indentation of the key or dash that the text belongs to.
func (s *source) blockText(header lexeme, parent int) string {
	var text strings.Builder
	last, breaks := "", 0
	for _, line := range s.blockLines(header, parent) {
		if line == "" {
			breaks++
			continue
		}
		if header.typ == token.FoldedType && isFoldable(last) && isFoldable(line) {
			text.WriteString(fold(strings.Repeat("\n", breaks)))
		} else {
			text.WriteString(strings.Repeat("\n", breaks))
		}
		text.WriteString(line)
		last, breaks = line, 1
	}
	switch {
	case strings.Contains(header.text, "+"):
		text.WriteString(strings.Repeat("\n", breaks))
	case !strings.Contains(header.text, "-") && last != "":
		text.WriteByte('\n')
	}
	return text.String()
}

func isFoldable(line string) bool { return line != "" && line[0] != ' ' && line[0] != '\t' }

var documentMarker = regexp.MustCompile(`^(---|\.\.\.)( |$)`)

// blockLines returns the lines of a block scalar, less their indentation.
func (s *source) blockLines(header lexeme, parent int) (texts []string) {
	indent, known := 0, false
	if digit, err := strconv.Atoi(strings.Trim(header.text, "|>+-")); err == nil {
		indent, known = max(parent, 0)+digit, true
	}
	for _, line := range s.lines[header.pos.Line:] {
		if line.scanned != "" {
			if !known {
				indent, known = max(spacesBefore(line.scanned), parent+1), true
			}
			if spacesBefore(line.scanned) < indent || indent == 0 && documentMarker.MatchString(line.scanned) {
				break
			}
		}
		text := ""
		if known && line.start+indent < line.end {
			text = string(s.written[line.start+indent : line.end])
		}
		texts = append(texts, text)
	}
	return texts
}
