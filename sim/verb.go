package sim

import "reflect"

// Verb adds a step to the scenario language. Make one with NewVerb.
type Verb struct {
	Name string
	Help string
	// Subjects are the kinds that the subject, KIND/NAME, may have.
	Subjects []string
	Options  reflect.Type
	// Run gets a pointer to the options.
	Run func(w World, subject string, options reflect.Value) error
}

// NewVerb makes a verb whose options are the fields of the struct T. *T may be a
// Validator.
//
// A field that says what the step expects takes the tag yaml:"name,asserts", and a file
// that leaves it empty is refused. If T has no such field, no option may be left blank.
//
// run returns a *Mismatch when the cluster is not as the step expects. Any other
// error means that the step could not be carried out.
func NewVerb[T any](name, help string, subjects []string, run func(w World, subject string, options T) error) Verb {
	return Verb{
		Name: name, Help: help, Subjects: subjects, Options: reflect.TypeFor[T](),
		Run: func(w World, subject string, options reflect.Value) error {
			typed, _ := reflect.TypeAssert[*T](options)
			return run(w, subject, *typed)
		},
	}
}

// Validator is a pointer to a system's settings, or to the options of a verb or a layer,
// that checks more than types can. Validate runs when the file is read, with no
// privileges. It may keep what it works out in unexported fields.
type Validator interface {
	Validate(Settings) error
}

// Mismatch fails a step with the symptom check.
type Mismatch struct {
	Want, Got string
}

func (m *Mismatch) Error() string { return "want " + m.Want + ", got " + m.Got }
