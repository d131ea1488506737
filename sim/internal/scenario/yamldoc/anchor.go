package yamldoc

import (
	"maps"
	"slices"

	"github.com/goccy/go-yaml/token"
)

// anchor is a named value, with what an alias to it adds to the document.
type anchor struct {
	value        *Value
	size, height int
}

func weight(text string) int { return 1 + len(text)/64 }

var standardTags = []string{"!!str", "!!int", "!!bool", "!!float", "!!null", "!!seq", "!!map"}

// decorated reads an anchor and a tag, in either order, and then their value.
func (p *parser) decorated(parse func() (*Value, error)) (*Value, error) {
	name, tag, err := p.decorations()
	if err != nil {
		return nil, err
	}
	size, deepest := p.size, p.deepest
	p.deepest = p.depth
	v, err := parse()
	if err != nil {
		return nil, err
	}
	if tag == "!!str" && v.Kind <= Scalar {
		v = &Value{Kind: Scalar, Pos: v.Pos, Text: v.Text, Quoted: true}
	}
	if name != "" {
		p.anchors[name] = anchor{value: v, size: p.size - size + 1, height: p.deepest - p.depth}
	}
	p.deepest = max(p.deepest, deepest)
	return v, nil
}

func (p *parser) decorations() (name, tag string, err error) {
	for {
		switch l := p.peek(); {
		case l.typ == token.AnchorType && name == "":
			if name, err = p.anchorName(); err != nil {
				return "", "", err
			}
		case l.typ == token.TagType && tag == "":
			if tag = p.next().text; !slices.Contains(standardTags, tag) {
				return "", "", l.pos.Errorf(`the tag %s is not supported; text that starts with "!" needs quotes`, quoteShort(tag))
			}
		case l.typ == token.AnchorType || l.typ == token.TagType:
			return "", "", l.pos.Errorf("a value takes one anchor and one tag at most")
		default:
			return name, tag, nil
		}
	}
}

func (p *parser) anchorName() (string, error) {
	sign, name := p.next(), p.next()
	if name.typ != token.StringType || name.first || name.text == "" {
		return "", sign.pos.Errorf("want the name of an anchor after %q; as text, it needs quotes", sign.text)
	}
	return name.text, nil
}

func (p *parser) alias() (*Value, error) {
	at := p.peek().pos
	name, err := p.anchorName()
	if err != nil {
		return nil, err
	}
	a, ok := p.anchors[name]
	if !ok {
		return nil, at.Errorf("no anchor %s is complete before here in this document%s", quoteShort(name), Suggest(name, slices.Sorted(maps.Keys(p.anchors))))
	}
	p.size += a.size
	if p.expanded += a.size; p.expanded > MaxAliasExpansion {
		return nil, at.Errorf("aliases expand to more than the limit of %d values", MaxAliasExpansion)
	}
	// A mistake in using the value is a mistake here, not at the anchor.
	v := *a.value
	v.Pos = at
	return &v, p.reach(p.depth+a.height, at)
}

// mapBuilder collects the entries of a map, and resolves its merge key.
type mapBuilder struct {
	pos     Pos
	entries []Entry
	seen    map[string]Pos
	// merged are the entries of "<<", which go in at mergeAt.
	merged  []Entry
	mergeAt int
}

func (p *parser) add(m *mapBuilder, key lexeme, value *Value) error {
	if first, ok := m.seen[key.text]; ok {
		return key.pos.Errorf("duplicate key %s, first given at line %d, column %d", quoteShort(key.text), first.Line, first.Column)
	}
	if m.seen == nil {
		m.seen = map[string]Pos{}
	}
	m.seen[key.text] = key.pos
	p.size += weight(key.text)
	if key.text != "<<" || key.typ != token.StringType {
		m.entries = append(m.entries, Entry{key.text, key.pos, value})
		return nil
	}
	sources := []*Value{value}
	if value.Kind == List {
		sources = value.Items
	}
	for _, source := range sources {
		if source.Kind != Map {
			return source.Errorf(`"<<" merges a map or a list of maps, got %s`, source.Describe())
		}
		m.merged = append(m.merged, source.Entries...)
	}
	m.mergeAt = len(m.entries)
	return nil
}

// finish lets the map's own keys win over merged ones, and earlier merged ones
// over later. A key that overrides another takes its place in the order.
func (m *mapBuilder) finish() *Value {
	own := &Value{Kind: Map, Pos: m.pos, Entries: m.entries}
	if len(m.merged) == 0 {
		return own
	}
	out := &Value{Kind: Map, Pos: m.pos}
	index, done := own.index(), map[string]bool{}
	for _, e := range slices.Concat(m.entries[:m.mergeAt], m.merged, m.entries[m.mergeAt:]) {
		if i, ok := index[e.Key]; ok {
			e = m.entries[i]
		}
		if !done[e.Key] {
			done[e.Key] = true
			out.Entries = append(out.Entries, e)
		}
	}
	return out
}
