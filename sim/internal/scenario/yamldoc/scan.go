package yamldoc

import (
	"errors"
	"io"
	"strings"

	"github.com/goccy/go-yaml/scanner"
	"github.com/goccy/go-yaml/token"
)

// lexeme is a token, reduced to what the parser needs. All unquoted scalars have
// the type String, and the end of the file has DocumentEnd.
type lexeme struct {
	typ  token.Type
	text string
	pos  Pos
	// first is set if nothing comes before it on its line.
	first bool
}

func (l lexeme) isScalar() bool {
	return l.typ == token.StringType || l.typ == token.SingleQuoteType || l.typ == token.DoubleQuoteType
}

func (l lexeme) endsDocument() bool {
	return l.typ == token.DocumentHeaderType || l.typ == token.DocumentEndType
}

func scan(file string, src *source) ([]lexeme, error) {
	tokens, err := tokenize(file, src.scanned)
	if err != nil {
		return nil, err
	}
	out := make([]lexeme, 0, len(tokens)+1)
	var previous lexeme
	flow, directive, tags := 0, 0, 0
	for _, t := range tokens {
		l := lexeme{typ: t.Type, text: unmasker.Replace(t.Value), pos: Pos{file, t.Position.Line, max(t.Position.Column, 1)}}
		if l.first = l.pos.Line != previous.pos.Line; l.first {
			tags = 0
		}
		l.pos.Column += tags
		if l.typ == token.DirectiveType {
			directive = l.pos.Line
		}
		if l.typ == token.CommentType || l.pos.Line == directive {
			continue
		}
		blockText := previous.typ == token.LiteralType || previous.typ == token.FoldedType
		if l.first && flow == 0 && !blockText && src.line(l.pos).tabbed {
			return nil, Pos{file, l.pos.Line, 1}.Errorf("the line is indented with a tab; YAML needs spaces")
		}
		if l.typ == token.StringType && !blockText && strings.Contains(t.Value+" ", ": ") {
			return nil, swallowedKey(l, flow > 0)
		}
		if l.first && flow > 0 && l.typ == token.StringType && isSlashComment(l.text) {
			return nil, l.pos.Errorf(slashComment)
		}
		switch l.typ {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow--
		case token.TagType:
			tags++ // The scanner loses a column at each.
		case token.NullType, token.BoolType, token.IntegerType, token.BinaryIntegerType, token.OctetIntegerType,
			token.HexIntegerType, token.FloatType, token.InfinityType, token.NanType:
			l.typ = token.StringType
		default:
		}
		if !blockText {
			if l.text, err = src.exactText(l, previous); err != nil {
				return nil, err
			}
		}
		out, previous = append(out, l), l
	}
	return append(out, lexeme{typ: token.DocumentEndType, pos: previous.pos, first: true}), nil
}

// swallowedKey is the error for unquoted text that has run over a key, which the
// scanner lets pass.
func swallowedKey(l lexeme, inFlow bool) error {
	if inFlow {
		return l.pos.Errorf(`a "," or "}" is missing in %s, or it needs quotes`, quoteShort(l.text))
	}
	return l.pos.Errorf("the text %s runs on into the next line; check the indentation", quoteShort(l.text))
}

func tokenize(file, text string) (tokens token.Tokens, err error) {
	start := Pos{file, 1, 1}
	defer func() {
		if r := recover(); r != nil {
			err = start.Errorf("not valid YAML: %v", r)
		}
	}()
	var s scanner.Scanner
	s.Init(text)
	for {
		more, err := s.Scan()
		if errors.Is(err, io.EOF) {
			return tokens, nil
		}
		if bad := more.InvalidToken(); bad != nil {
			return nil, Pos{file, bad.Position.Line, max(bad.Position.Column, 1)}.Errorf("%s", plainly(bad.Error))
		}
		if err != nil {
			return nil, start.Errorf("not valid YAML: %v", err)
		}
		tokens = append(tokens, more...)
	}
}

// foreignLine finds a line that is not YAML at all. Such a line derails the
// scanner, whose own complaint would be about some later place.
func foreignLine(file, text string) error {
	at := Pos{file, 0, 1}
	for line := range strings.Lines(text) {
		at.Line++
		switch rest := strings.TrimLeft(line, " "); {
		case strings.HasPrefix(rest, "```"):
			return at.Errorf("this is a Markdown code fence; the file should hold only what is between the fences")
		case strings.HasPrefix(line, strings.Repeat(maskedLess, 7)):
			return at.Errorf("this is the marker of an unresolved merge conflict")
		case isSlashComment(rest):
			return at.Errorf(slashComment)
		}
	}
	return nil
}

const slashComment = `a comment begins with "#", in JSON files too`

func isSlashComment(text string) bool {
	return strings.HasPrefix(text, "//") || strings.HasPrefix(text, "/*")
}

func plainly(message string) string {
	if strings.HasPrefix(message, "could not find end character") {
		return "this quote is never closed"
	}
	return unmasker.Replace(message)
}
