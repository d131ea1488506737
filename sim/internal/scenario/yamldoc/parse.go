package yamldoc

import (
	"cmp"
	"slices"

	"github.com/goccy/go-yaml/token"
)

// Parse returns a value for each document that is not empty. It is an error if
// there is none. Beyond YAML, ${i} and IPv6 addresses need no quotes anywhere.
// Outside of a scalar, a no-break space counts as a space.
func Parse(file string, data []byte) ([]*Value, error) {
	src, err := prepare(file, data)
	if err != nil {
		return nil, err
	}
	docs, err := parseSource(file, src)
	if err != nil {
		return nil, cmp.Or(foreignLine(file, src.scanned), err)
	}
	return docs, nil
}

func parseSource(file string, src *source) ([]*Value, error) {
	lexemes, err := scan(file, src)
	if err != nil {
		return nil, err
	}
	p := parser{src: src, rest: lexemes}
	var docs []*Value
	for ; len(p.rest) > 0; p.rest = p.rest[1:] {
		p.anchors = map[string]anchor{}
		doc, err := p.block(slot{})
		if err != nil {
			return nil, err
		}
		if !p.peek().endsDocument() {
			return nil, unexpected(p.peek())
		}
		if doc.Kind != Null {
			docs = append(docs, doc)
		}
	}
	if len(docs) == 0 {
		return nil, Pos{file, 1, 1}.Errorf("the file is empty")
	}
	return docs, nil
}

// parser builds values from go-yaml's tokens.
type parser struct {
	src *source
	// rest always ends with a DocumentEnd.
	rest    []lexeme
	anchors map[string]anchor
	// depth is the nesting here, and deepest the most since the last anchor began.
	depth, deepest int
	// size counts the values so far, and expanded those that came from aliases.
	size, expanded int
}

func (p *parser) peek() lexeme { return p.rest[0] }

func (p *parser) next() lexeme {
	l := p.rest[0]
	if !l.endsDocument() {
		p.rest = p.rest[1:]
	}
	return l
}

func (p *parser) atKey() bool {
	return p.peek().isScalar() && p.rest[1].typ == token.MappingValueType
}

func unexpected(l lexeme) error {
	switch {
	case l.typ == token.MappingKeyType:
		return l.pos.Errorf(`keys that start with "?" are not supported`)
	case l.typ == token.MappingValueType:
		return l.pos.Errorf(`unexpected ":"; a key must be a single word or quoted text`)
	case l.typ == token.MappingStartType && l.pos.Column == 1:
		return l.pos.Errorf(`unexpected "{"; between two documents goes a line of "---"`)
	case l.first && (l.isScalar() || l.typ == token.SequenceEntryType):
		return l.pos.Errorf("unexpected %s; check the indentation", quoteShort(l.text))
	default:
		return l.pos.Errorf("unexpected %s", quoteShort(l.text))
	}
}

// slot is where a value is due in block style: after a key or a dash, or, if
// zero, at the top of a document.
type slot struct {
	owner    Pos
	afterKey bool
}

// holds reports whether l starts the slot's value.
func (s slot) holds(l lexeme) bool {
	return !l.endsDocument() && (!l.first || l.pos.Column > s.owner.Column ||
		s.afterKey && l.typ == token.SequenceEntryType && l.pos.Column == s.owner.Column)
}

func (p *parser) block(s slot) (*Value, error) {
	l := p.peek()
	switch {
	case !s.holds(l):
		return &Value{Pos: s.owner}, nil
	case l.typ == token.AnchorType || l.typ == token.TagType:
		return p.decorated(func() (*Value, error) {
			if p.atKey() && !p.peek().first {
				return nil, l.pos.Errorf("an anchor or tag for a map goes on the line before its first key")
			}
			return p.block(s)
		})
	case l.typ == token.SequenceEntryType:
		if s.afterKey && !l.first {
			return nil, l.pos.Errorf(`a list with "-" starts on the line after its key`)
		}
		return p.nested(p.blockList)
	case p.atKey():
		if colon := p.rest[1]; colon.first {
			return nil, colon.pos.Errorf(`this key continues the text on line %d; check the indentation, and that each key has its ":"`, l.pos.Line)
		}
		if s.afterKey && !l.first {
			return nil, l.pos.Errorf(`a value that contains ": " needs quotes, and a second key needs a line of its own`)
		}
		return p.nested(p.blockMap)
	case l.typ == token.LiteralType || l.typ == token.FoldedType:
		if p.next(); p.peek().typ == token.StringType && !p.atKey() {
			p.next()
		}
		l.text = p.src.blockText(l, s.owner.Column-1)
		return p.scalar(l), nil
	default:
		return p.inline()
	}
}

func (p *parser) nested(parse func() (*Value, error)) (*Value, error) {
	if err := p.reach(p.depth+1, p.peek().pos); err != nil {
		return nil, err
	}
	p.size++
	p.depth++
	defer func() { p.depth-- }()
	return parse()
}

func (p *parser) reach(depth int, at Pos) error {
	if depth > MaxDepth {
		return at.Errorf("nested deeper than the limit of %d levels", MaxDepth)
	}
	p.deepest = max(p.deepest, depth)
	return nil
}

func (p *parser) blockList() (*Value, error) {
	list := &Value{Kind: List, Pos: p.peek().pos}
	for p.peek().typ == token.SequenceEntryType && p.peek().pos.Column == list.Pos.Column {
		item, err := p.block(slot{owner: p.next().pos})
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func (p *parser) blockMap() (*Value, error) {
	m := mapBuilder{pos: p.peek().pos}
	for l := p.peek(); !l.endsDocument() && l.pos.Column == m.pos.Column; l = p.peek() {
		if l.isScalar() && (!p.atKey() || p.rest[1].first) {
			return nil, l.pos.Errorf(`want "key: value", with a space after the colon, got %s`, quoteShort(l.text))
		}
		if !l.isScalar() {
			return nil, unexpected(l)
		}
		p.rest = p.rest[2:]
		value, err := p.block(slot{owner: l.pos, afterKey: true})
		if err != nil {
			return nil, err
		}
		if err := p.add(&m, l, value); err != nil {
			return nil, err
		}
	}
	return m.finish(), nil
}

// inline parses a value that does not depend on indentation.
func (p *parser) inline() (*Value, error) {
	switch l := p.peek(); {
	case l.isScalar():
		return p.scalar(p.next()), nil
	case l.typ == token.AliasType:
		return p.alias()
	case l.typ == token.AnchorType || l.typ == token.TagType:
		return p.decorated(p.inline)
	case l.typ == token.SequenceStartType:
		return p.nested(p.flowList)
	case l.typ == token.MappingStartType:
		return p.nested(p.flowMap)
	case l.endsDocument():
		return nil, l.pos.Errorf("a value is missing at the end of the document")
	default:
		return nil, unexpected(l)
	}
}

var nullWords = []string{"null", "Null", "NULL", "~"}

func (p *parser) scalar(l lexeme) *Value {
	p.size += weight(l.text)
	v := &Value{Kind: Scalar, Pos: l.pos, Text: l.text, Quoted: l.typ != token.StringType}
	if !v.Quoted && slices.Contains(nullWords, l.text) {
		v.Kind = Null
	}
	return v
}
