package yamldoc

import (
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// Limits on one file.
const (
	// MaxFileSize is in bytes.
	MaxFileSize = 4 << 20
	// MaxDepth is how deep lists and maps may nest.
	MaxDepth = 64
	// MaxAliasExpansion is how many values all aliases together may stand for.
	// Long text counts as one value for every 64 bytes.
	MaxAliasExpansion = 1_000_000
)

const tooDeep = "nested deeper than the limit of %d levels"

var (
	nullWords    = []string{"null", "Null", "NULL", "~"}
	standardTags = []string{"!!str", "!!int", "!!bool", "!!float", "!!null", "!!seq", "!!map"}
)

// Parse returns a value for each document that is not empty. It is an error if
// there is none. Beyond YAML, ${i} and IPv6 addresses need no quotes anywhere.
// Blanks at the end of a line never count, and a no-break space counts as a
// space, even within quotes, where an escape gives a real one.
func Parse(file string, data []byte) ([]*Value, error) {
	src, err := newSource(file, data)
	if err != nil {
		return nil, err
	}
	nodes, err := src.documents()
	if err != nil {
		return nil, err
	}
	c := converter{src: src, lines: map[int][]rune{}}
	var docs []*Value
	for _, node := range nodes {
		doc, err := c.value(node.Content[0], src.pos(&node), 0)
		if err != nil {
			return nil, err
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

// converter turns the library's nodes into values. It converts an anchored node
// again for each alias, so the limits apply to the expanded document.
type converter struct {
	src *source
	// aliases holds the aliases that are being expanded, outermost first.
	aliases []*yaml.Node
	// expanded counts the values that came from aliases.
	expanded int
	// lines holds the lines that lacksColon has looked at, by number. A whole
	// JSON file may be one line, so each is split into characters only once.
	lines map[int][]rune
}

// value converts a node that lies inside depth lists and maps. owner is where
// the value is said to be if nothing was written for it.
func (c *converter) value(n *yaml.Node, owner Pos, depth int) (*Value, error) {
	at := c.src.pos(n)
	if len(c.aliases) > 0 {
		at = c.src.pos(c.aliases[0])
		if c.expanded += 1 + len(n.Value)/64; c.expanded > MaxAliasExpansion {
			return nil, at.Errorf("aliases expand to more than the limit of %d values", MaxAliasExpansion)
		}
	}
	switch {
	case (n.Style&yaml.TaggedStyle != 0 || n.Tag == "!") && !slices.Contains(standardTags, n.Tag):
		return nil, at.Errorf(`the tag %s is not supported; text that starts with "!" needs quotes`, quoteShort(n.Tag))
	case n.Kind == yaml.AliasNode:
		return c.alias(n, depth)
	case n.Kind == yaml.ScalarNode:
		return c.scalar(n, owner), nil
	case depth == MaxDepth:
		return nil, at.Errorf(tooDeep, MaxDepth)
	case n.Kind == yaml.MappingNode:
		return c.mapping(n, depth+1)
	default:
		return c.list(n, depth+1)
	}
}

func (c *converter) alias(n *yaml.Node, depth int) (*Value, error) {
	if slices.Contains(c.aliases, n) {
		return nil, c.src.pos(n).Errorf(noAnchor, quoteShort(n.Value), "")
	}
	c.aliases = append(c.aliases, n)
	v, err := c.value(n.Alias, Pos{}, depth)
	c.aliases = c.aliases[:len(c.aliases)-1]
	if err == nil {
		// A mistake in using the value is a mistake here, not at the anchor.
		v.Pos = c.src.pos(n)
	}
	return v, err
}

func (c *converter) scalar(n *yaml.Node, owner Pos) *Value {
	quoted := n.Style&^yaml.TaggedStyle != 0 || n.Style == yaml.TaggedStyle && n.Tag == "!!str"
	v := &Value{Kind: Scalar, Pos: c.src.pos(n), Text: unmask(n.Value), Quoted: quoted}
	switch {
	case quoted:
	case v.Text == "":
		v.Kind, v.Pos = Null, owner
	case slices.Contains(nullWords, v.Text):
		v.Kind = Null
	}
	return v
}

func (c *converter) list(n *yaml.Node, depth int) (*Value, error) {
	list := &Value{Kind: List, Pos: c.src.pos(n)}
	for _, child := range n.Content {
		item, err := c.value(child, Pos{list.Pos.File, child.Line, list.Pos.Column}, depth)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func (c *converter) mapping(n *yaml.Node, depth int) (*Value, error) {
	m := &Value{Kind: Map, Pos: c.src.pos(n)}
	if n.Style&yaml.FlowStyle == 0 {
		m.Pos = c.src.pos(n.Content[0]) // The node itself starts at its anchor.
	}
	seen, mergeAt := map[string]Pos{}, -1
	for pair := range slices.Chunk(n.Content, 2) {
		e, err := c.entry(pair[0], pair[1], n.Style&yaml.FlowStyle != 0, depth)
		if err != nil {
			return nil, err
		}
		if first, ok := seen[e.Key]; ok {
			return nil, e.Errorf("duplicate key %s, first given at line %d, column %d", quoteShort(e.Key), first.Line, first.Column)
		}
		if e.Key == "<<" && pair[0].Style == 0 {
			mergeAt = len(m.Entries)
		}
		seen[e.Key], m.Entries = e.Pos, append(m.Entries, e)
	}
	if mergeAt >= 0 {
		return resolveMergeKey(m, mergeAt)
	}
	return m, nil
}

func (c *converter) entry(keyNode, valueNode *yaml.Node, inFlow bool, depth int) (Entry, error) {
	at := c.src.pos(keyNode)
	key, err := c.value(keyNode, at, depth)
	switch {
	case err != nil:
		return Entry{}, err
	case key.Kind > Scalar || key.Text == "" && !key.Quoted:
		return Entry{}, at.Errorf("a key must be a single word or quoted text, got %s", key.Describe())
	case keyNode.Anchor != "":
		return Entry{}, at.Errorf("an anchor for a map goes on the line before its first key")
	case inFlow && !key.Quoted && slashComment.MatchString(key.Text) && strings.Contains(key.Text, " "):
		// The library has read a comment and the key after it as one key.
		return Entry{}, at.Errorf(notAComment)
	case inFlow && c.lacksColon(keyNode, valueNode):
		// YAML would make a key without a value of the b in {kinds: a, b}.
		return Entry{}, at.Errorf(noColon+"; a list needs [ ], and text with a comma needs quotes", key.Describe())
	}
	value, err := c.value(valueNode, at, depth)
	return Entry{key.Text, at, value}, err
}

// lacksColon tells {a} from {a: } by the text, since their nodes are the same.
func (c *converter) lacksColon(key, value *yaml.Node) bool {
	if value.Kind != yaml.ScalarNode || value.Value != "" || value.Style != 0 {
		return false
	}
	if c.lines[key.Line] == nil {
		c.lines[key.Line] = []rune(c.src.lines[key.Line-1])
	}
	line := c.lines[key.Line]
	rest := line[min(key.Column-1+utf8.RuneCountInString(key.Value), len(line)):]
	i := slices.IndexFunc(rest, func(r rune) bool { return r == ':' || r == ',' || r == '}' })
	return i < 0 || rest[i] != ':'
}

// resolveMergeKey replaces the entry "<<" of m with the entries of the maps that
// it names. The map's own keys win over merged ones, and earlier merged ones over
// later. A key that overrides another takes its place in the order.
func resolveMergeKey(m *Value, at int) (*Value, error) {
	sources := []*Value{m.Entries[at].Value}
	if sources[0].Kind == List {
		sources = sources[0].Items
	}
	all := slices.Clone(m.Entries[:at])
	for _, source := range sources {
		if source.Kind != Map {
			return nil, source.Errorf(`"<<" merges a map or a list of maps, got %s`, source.Describe())
		}
		all = append(all, source.Entries...)
	}
	out := &Value{Kind: Map, Pos: m.Pos}
	own, done := m.index(), map[string]bool{}
	for _, e := range append(all, m.Entries[at+1:]...) {
		if i, ok := own[e.Key]; ok && i != at {
			e = m.Entries[i]
		}
		if !done[e.Key] {
			done[e.Key] = true
			out.Entries = append(out.Entries, e)
		}
	}
	return out, nil
}
