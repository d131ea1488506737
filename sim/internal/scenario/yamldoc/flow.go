package yamldoc

import (
	"github.com/goccy/go-yaml/token"
)

// flow calls item for each thing between a pair of brackets.
func (p *parser) flow(closer token.Type, closerText string, item func() error) error {
	open := p.next()
	for p.peek().typ != closer {
		if p.peek().endsDocument() {
			return open.pos.Errorf("this %q is never closed", open.text)
		}
		if err := item(); err != nil {
			return err
		}
		switch l := p.peek(); {
		case l.typ == token.CollectEntryType:
			p.next()
		case l.typ == closer || l.endsDocument():
		case l.pos.Line != open.pos.Line:
			return open.pos.Errorf(`this %q is not closed, or a "," is missing before line %d, column %d`, open.text, l.pos.Line, l.pos.Column)
		case l.typ == token.MappingStartType:
			return l.pos.Errorf(`want "," or %q before "{"; inside brackets, text such as "${name}" needs quotes`, closerText)
		default:
			return l.pos.Errorf(`want "," or %q before %s`, closerText, quoteShort(l.text))
		}
	}
	p.next()
	return nil
}

func (p *parser) flowList() (*Value, error) {
	list := &Value{Kind: List, Pos: p.peek().pos}
	return list, p.flow(token.SequenceEndType, "]", func() error {
		item, err := p.flowItem()
		list.Items = append(list.Items, item)
		return err
	})
}

// flowItem also reads "[key: value]", which is a list of maps.
func (p *parser) flowItem() (*Value, error) {
	if !p.atKey() || p.rest[1].first {
		return p.inline()
	}
	return p.nested(func() (*Value, error) {
		m := mapBuilder{pos: p.peek().pos}
		err := p.flowEntry(&m)
		return m.finish(), err
	})
}

func (p *parser) flowMap() (*Value, error) {
	m := mapBuilder{pos: p.peek().pos}
	err := p.flow(token.MappingEndType, "}", func() error { return p.flowEntry(&m) })
	return m.finish(), err
}

func (p *parser) flowEntry(m *mapBuilder) (err error) {
	key := p.next()
	if !key.isScalar() {
		return key.pos.Errorf("want a key, got %s", quoteShort(key.text))
	}
	if p.peek().typ != token.MappingValueType {
		// YAML would make a key without a value of the b in {kinds: a, b}.
		return key.pos.Errorf(`want "key: value", with a space after the colon, got %s; a list needs [ ], and text with a comma needs quotes`, quoteShort(key.text))
	}
	p.next()
	value := &Value{Pos: key.pos}
	if t := p.peek().typ; t != token.CollectEntryType && t != token.MappingEndType && t != token.SequenceEndType {
		if value, err = p.inline(); err != nil {
			return err
		}
	}
	return p.add(m, key, value)
}
