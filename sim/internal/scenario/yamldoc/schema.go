package yamldoc

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

// Draft is the value of $schema at the top of a schema.
const Draft = "https://json-schema.org/draft/2020-12/schema"

// JSONSchema is a JSON Schema. The zero value accepts everything.
type JSONSchema struct {
	// Never makes it the schema false, which accepts nothing.
	Never bool `json:"-"`

	Schema      string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`

	Type    []string    `json:"type,omitempty"`
	Const   *Value      `json:"const,omitempty"`
	Enum    []*Value    `json:"enum,omitempty"`
	Pattern string      `json:"pattern,omitempty"`
	Minimum json.Number `json:"minimum,omitempty"`
	Maximum json.Number `json:"maximum,omitempty"`

	Items    *JSONSchema `json:"items,omitempty"`
	MinItems int         `json:"minItems,omitempty"`

	Properties           map[string]*JSONSchema `json:"properties,omitempty"`
	PatternProperties    map[string]*JSONSchema `json:"patternProperties,omitempty"`
	AdditionalProperties *JSONSchema            `json:"additionalProperties,omitempty"`
	Required             []string               `json:"required,omitempty"`
	MinProperties        int                    `json:"minProperties,omitempty"`
	MaxProperties        int                    `json:"maxProperties,omitempty"`

	AllOf []*JSONSchema `json:"allOf,omitempty"`
	AnyOf []*JSONSchema `json:"anyOf,omitempty"`
	Not   *JSONSchema   `json:"not,omitempty"`
	If    *JSONSchema   `json:"if,omitempty"`
	Then  *JSONSchema   `json:"then,omitempty"`
	Else  *JSONSchema   `json:"else,omitempty"`

	Defs map[string]*JSONSchema `json:"$defs,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (s *JSONSchema) MarshalJSON() ([]byte, error) {
	if s.Never {
		return []byte("false"), nil
	}
	type fields JSONSchema
	return json.Marshal((*fields)(s))
}

// Schemer is a type that describes itself. The method is called on a zero value.
// Without it, an Unmarshaler accepts anything.
type Schemer interface {
	JSONSchema() *JSONSchema
}

// AnyOf returns a schema that accepts what any of the choices does.
func AnyOf(choices ...*JSONSchema) *JSONSchema { return &JSONSchema{AnyOf: choices} }

// Enum returns a schema that accepts the words, and text with a variable in it.
func Enum(words ...string) *JSONSchema {
	s := &JSONSchema{}
	for _, word := range words {
		s.Enum = append(s.Enum, &Value{Kind: Scalar, Text: word, Quoted: true})
		if looksTyped(word) {
			s.Enum = append(s.Enum, Text(word))
		}
	}
	return AnyOf(s, stringLike(variablePattern))
}

const variablePattern = `\$\{\w+\}`

func stringLike(pattern string) *JSONSchema {
	return &JSONSchema{Type: []string{"string"}, Pattern: pattern}
}

// Schema describes what Decode accepts for the merged structs. A single type
// may be anything that Decode takes. The caller may change the result.
func Schema(types ...reflect.Type) *JSONSchema { return schemer{}.top(types) }

// PartialSchema is like Schema with nothing required, for Update and Pattern.
func PartialSchema(types ...reflect.Type) *JSONSchema { return schemer{partial: true}.top(types) }

type schemer struct {
	partial bool
	// open holds the structs being described, to end a recursive type.
	open []reflect.Type
}

func (g schemer) top(types []reflect.Type) *JSONSchema {
	if len(types) == 1 && planOf(structOf(types[0])).class != classStruct {
		return g.of(types[0], rules{})
	}
	return g.structs(types...)
}

func (g schemer) structs(types ...reflect.Type) *JSONSchema {
	s := &JSONSchema{Type: []string{"object"}, Properties: map[string]*JSONSchema{}, AdditionalProperties: &JSONSchema{Never: true}}
	g.open = slices.Concat(g.open, types)
	for _, t := range types {
		for _, f := range planOf(structOf(t)).fields {
			if s.Properties[f.name] != nil {
				continue
			}
			property := g.of(f.typ, f.rules)
			if f.required && !g.partial {
				s.Required = append(s.Required, f.name)
			} else if !f.asserts {
				property = property.OrNull()
			}
			if f.help != "" {
				property.Description = f.help
			}
			s.Properties[f.name] = property
		}
	}
	return s
}

// OrNull returns a schema that accepts null as well.
func (s *JSONSchema) OrNull() *JSONSchema {
	out, null := *s, &JSONSchema{Type: []string{"null"}}
	switch {
	case reflect.ValueOf(out).IsZero() || slices.Contains(s.Type, "null"):
	case s.Const != nil || s.Ref != "" || s.Not != nil || s.If != nil || len(s.Enum)+len(s.AllOf) > 0:
		return AnyOf(s, null)
	case len(s.Type) == 0 && len(s.AnyOf) > 0:
		out.AnyOf = append(slices.Clip(s.AnyOf), null)
	case len(s.Type) > 0 && len(s.AnyOf) == 0:
		out.Type = append(slices.Clip(s.Type), "null")
	default:
		return AnyOf(s, null)
	}
	return &out
}

func (g schemer) of(t reflect.Type, r rules) *JSONSchema {
	if custom, ok := as[Schemer](reflect.New(t).Elem()); ok {
		s := *custom.JSONSchema()
		s.Properties = maps.Clone(s.Properties)
		return &s
	}
	switch c := planOf(t).class; {
	case c == classPointer:
		return g.of(t.Elem(), r)
	case c == classStruct && !slices.Contains(g.open, t):
		return g.structs(t)
	case c == classMap:
		return &JSONSchema{Type: []string{"object"}, AdditionalProperties: g.of(t.Elem(), r).OrNull()}
	case c == classSlice:
		return g.list(t.Elem(), r)
	case c.isScalar():
		return g.scalar(t, c, r)
	default:
		return &JSONSchema{}
	}
}

func (g schemer) list(elem reflect.Type, r rules) *JSONSchema {
	item := g.of(elem, r)
	switch c := planOf(structOf(elem)).class; {
	case c.isScalar():
		return AnyOf(&JSONSchema{Type: []string{"array"}, Items: item}, item)
	case c == classStruct && elem != reflect.TypeFor[*Value](), c == classMap:
		return &JSONSchema{Type: []string{"array"}, Items: item.OrNull()}
	default:
		return AnyOf(&JSONSchema{Type: []string{"array"}, Items: item}, &JSONSchema{Type: scalarTypes(), AllOf: []*JSONSchema{item}})
	}
}

// scalarTypes are the types that an editor may see in what Decode takes as text.
func scalarTypes() []string { return []string{"string", "number", "boolean"} }

func (g schemer) scalar(t reflect.Type, c class, r rules) *JSONSchema {
	integer := c == classInt || c == classUint
	switch {
	case len(r.enum) > 0 && integer:
		return Enum(r.enum...)
	case len(r.enum) > 0:
		return Enum(append(slices.Clip(r.enum), "")...)
	case c == classBool:
		return &JSONSchema{Type: []string{"boolean", "string"},
			Pattern: `^([tT][rR][uU][eE]|[fF][aA][lL][sS][eE]|[yY][eE][sS]|[nN][oO]|[oO][nN]|[oO][fF][fF])$|` + variablePattern}
	case integer:
		low, high := r.bounds(t, c)
		if g.partial && low.Sign() > 0 {
			low.SetInt64(0)
		}
		return &JSONSchema{Type: []string{"integer", "string"}, Minimum: json.Number(low.String()), Maximum: json.Number(high.String()),
			Pattern: `^([-+]?[0-9][0-9_]*(\.0)?|[-+]?0[xXoObB][0-9a-fA-F_]+)$|` + variablePattern}
	case c == classDuration:
		return &JSONSchema{Type: []string{"string", "integer"}, Minimum: "0", Maximum: "0",
			Pattern: `^[-+]?(0|([0-9.]+(ns|us|µs|μs|ms|s|m|h))+)$|` + variablePattern}
	case c == classAddr:
		return stringLike(`^(` + r.byFamily(`[0-9.]+`, `[0-9a-fA-F.]*:[0-9a-fA-F:.]+`, `[0-9a-fA-F:.]+`) + `)?$|` + variablePattern)
	case c == classPrefix:
		return stringLike(`^(` + r.byFamily(`[0-9.]+`, `[0-9a-fA-F.]*:[0-9a-fA-F:.]+`, `[0-9a-fA-F:.]+`) + `/[0-9]+)?$|` + variablePattern)
	default:
		return &JSONSchema{Type: scalarTypes()}
	}
}
