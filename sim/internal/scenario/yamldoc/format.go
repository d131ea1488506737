package yamldoc

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// lineWidth is how long Block lets a line in flow style grow.
const lineWidth = 100

var (
	// plainText is what every YAML parser reads without quotes, in any context.
	plainText   = regexp.MustCompile(`^(-?[0-9]|[A-Za-z_/])([A-Za-z0-9_./-]|:+[A-Za-z0-9/]| [A-Za-z0-9_])*$`)
	jsonLiteral = regexp.MustCompile(`^(true|True|TRUE|false|False|FALSE|0|-?[1-9][0-9]*)$`)
)

// looksTyped reports whether other tools would take the text for a number or a
// truth value.
func looksTyped(text string) bool { return jsonLiteral.MatchString(text) }

// String returns one line of YAML in flow style.
func (v *Value) String() string { return string(appendFlow(nil, v)) }

// tooManyBlanks is the shortest run that a file cannot have without an escape.
var tooManyBlanks = strings.Repeat(" ", MaxBlanks+1)

func appendWord(buf []byte, text string, quoted bool) []byte {
	if !plainText.MatchString(text) || slices.Contains(nullWords, text) || quoted && (looksTyped(text) || looksNumeric(text)) {
		return append(buf, strings.ReplaceAll(strconv.Quote(text), tooManyBlanks, tooManyBlanks[2:]+`\x20\x20`)...)
	}
	return append(buf, text...)
}

// looksNumeric is true of such text as 1.5 and 0x10, which a reader with no type to go by takes for a number.
func looksNumeric(text string) bool {
	_, notFloat := strconv.ParseFloat(text, 64)
	_, notInteger := strconv.ParseInt(text, 0, 64)
	return notFloat == nil || notInteger == nil
}

func appendFlow(buf []byte, v *Value) []byte {
	switch v = v.orNull(); v.Kind {
	case Scalar:
		return appendWord(buf, v.Text, v.Quoted)
	case List:
		buf = append(buf, '[')
		for i, item := range v.Items {
			buf = appendFlow(separate(buf, i, ", "), item)
		}
		return append(buf, ']')
	case Map:
		buf = append(buf, '{')
		for i, e := range v.Entries {
			buf = append(appendWord(separate(buf, i, ", "), e.Key, false), ": "...)
			buf = appendFlow(buf, e.Value)
		}
		return append(buf, '}')
	default:
		return append(buf, "null"...)
	}
}

// Block returns a document for people to read and edit. The top is in block
// style, and so is a list of maps in it; below that, whatever fits a line is in
// flow style.
func (v *Value) Block() string {
	if v = v.orNull(); v.Kind == Scalar || v.isEmpty() {
		return v.String() + "\n"
	}
	return string(appendBlock(nil, v, ""))
}

// appendBlock writes a list or map whose first line is already indented.
func appendBlock(buf []byte, v *Value, indent string) []byte {
	inner := indent + "  "
	for i, item := range v.Items {
		buf = append(separate(buf, i, indent), "- "...)
		if len(item.orNull().Entries) == 1 || !fits(item, len(inner)) {
			buf = appendBlock(buf, item, inner)
		} else {
			buf = append(appendFlow(buf, item), '\n')
		}
	}
	for i, e := range v.Entries {
		buf = append(appendWord(separate(buf, i, indent), e.Key, false), ':')
		if indent == "" && holdsMaps(e.Value) || !fits(e.Value, len(inner)+len(e.Key)) {
			buf = appendBlock(append(append(buf, '\n'), inner...), e.Value, inner)
		} else {
			buf = append(appendFlow(append(buf, ' '), e.Value), '\n')
		}
	}
	return buf
}

func holdsMaps(v *Value) bool {
	return slices.ContainsFunc(v.orNull().Items, func(item *Value) bool { return item.orNull().Kind == Map })
}

func fits(v *Value, used int) bool {
	v = v.orNull()
	return v.Kind == Scalar || v.isEmpty() || used+len(v.String()) <= lineWidth
}

// MarshalJSON keeps the order of keys. A scalar is a string, unless it is an
// unquoted decimal number, or true or false in one of YAML's three spellings.
func (v *Value) MarshalJSON() ([]byte, error) {
	switch v = v.orNull(); {
	case v.Kind == Null:
		return []byte("null"), nil
	case v.Kind == Scalar && !v.Quoted && looksTyped(v.Text):
		return []byte(strings.ToLower(v.Text)), nil
	case v.Kind == Scalar:
		return json.Marshal(v.Text)
	case v.Kind == List:
		return json.Marshal(append([]*Value{}, v.Items...)) // A nil slice would be null.
	}
	buf := []byte{'{'}
	for i, e := range v.Entries {
		key, _ := json.Marshal(e.Key) // No string fails, and so no Value does.
		value, _ := e.Value.MarshalJSON()
		buf = fmt.Appendf(separate(buf, i, ","), "%s:%s", key, value)
	}
	return append(buf, '}'), nil
}
