package apps

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/seam"
)

// The tables of applications. Attachments go with their load, and with their pod's link.
const (
	Programs    seam.TableName[LoadKey, Load]             = "programs"
	Attachments seam.TableName[AttachmentKey, Attachment] = "attachments"
)

// RefusedError is a Put that the kernel or the bytecode stands against, so that
// trying again at once is of no use.
type RefusedError struct{ error }

func (e RefusedError) Unwrap() error { return e.error }

// Refused reports whether err holds a RefusedError.
func Refused(err error) bool { return errors.As(err, &RefusedError{}) }

// Type says what a program attaches to.
type Type string

// The types of program.
const (
	XDP        Type = "xdp"
	TC         Type = "tc"
	TCX        Type = "tcx"
	Tracepoint Type = "tracepoint"
	Kprobe     Type = "kprobe"
	Kretprobe  Type = "kretprobe"
	Uprobe     Type = "uprobe"
	Uretprobe  Type = "uretprobe"
	Fentry     Type = "fentry"
	Fexit      Type = "fexit"
)

// Network reports whether programs of the type attach to interfaces.
func (t Type) Network() bool { return t == XDP || t == TC || t == TCX }

// UserSpace reports whether programs of the type attach to an executable.
func (t Type) UserSpace() bool { return t == Uprobe || t == Uretprobe }

// Trampoline reports whether programs of the type are loaded for one function.
func (t Type) Trampoline() bool { return t == Fentry || t == Fexit }

// Program is one program of an object.
type Program struct {
	Name     string `yaml:"name,required" help:"The program's function in the bytecode."`
	Type     Type   `yaml:"type,required" enum:"xdp|tc|tcx|tracepoint|kprobe|kretprobe|uprobe|uretprobe|fentry|fexit"`
	Function string `yaml:"function" help:"The kernel function of an fentry or fexit program; its section's if not given."`
}

// Code is all that a load depends on.
type Code struct {
	Bytecode string            `yaml:"bytecode"`
	Globals  map[string]string `yaml:"globals"`
	Programs []Program         `yaml:"programs"`
}

// Equal reports whether the two would load the same.
func (c Code) Equal(o Code) bool {
	return c.Bytecode == o.Bytecode && maps.Equal(c.Globals, o.Globals) && slices.Equal(c.Programs, o.Programs)
}

// LoadKey names a load. The kernel takes any number of copies of one application.
type LoadKey struct {
	App  string `yaml:"app"`
	Copy int    `yaml:"copy"`
}

func (k LoadKey) Compare(o LoadKey) int {
	return cmp.Or(strings.Compare(k.App, o.App), cmp.Compare(k.Copy, o.Copy))
}

func (k LoadKey) String() string { return k.App + copySuffix(k.Copy) }

func copySuffix(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" (copy %d)", n)
}

// Load is an application's programs and maps, loaded together or not at all.
// Every Put loads afresh.
type Load struct {
	Code
	UID    string `yaml:"uid" help:"The application's UID."`
	State  string `yaml:"state" help:"The UID of the state object that counts this load."`
	Number int    `yaml:"number" help:"N for the Nth load of that state object."`

	// IDs and Maps are read from the kernel, and ignored by Put.
	IDs  map[string]uint32            `yaml:"ids,volatile" help:"The kernel's ID of each program."`
	Maps map[string]map[string]uint64 `yaml:"maps,volatile" help:"The values of each small array of integers, by index."`
}

// Point is somewhere that a program can run.
type Point struct {
	Sandbox    string `yaml:"sandbox" help:"Empty for the node itself."`
	Interface  string `yaml:"interface"`
	Direction  string `yaml:"direction" enum:"ingress|egress"`
	Tracepoint string `yaml:"tracepoint"`
	Target     string `yaml:"target"`
	Function   string `yaml:"function"`
	Offset     uint64 `yaml:"offset"`
}

func (p Point) compare(o Point) int {
	return cmp.Or(strings.Compare(p.Sandbox, o.Sandbox), strings.Compare(p.Interface, o.Interface),
		strings.Compare(p.Direction, o.Direction), strings.Compare(p.Tracepoint, o.Tracepoint),
		strings.Compare(p.Target, o.Target), strings.Compare(p.Function, o.Function), cmp.Compare(p.Offset, o.Offset))
}

func (p Point) String() string {
	words := []string{p.Sandbox, p.Interface, p.Direction, p.Tracepoint, p.Target, p.Function}
	if p.Offset != 0 {
		words = append(words, fmt.Sprintf("+%#x", p.Offset))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// AttachmentKey names a program at a point, where it too can be more than once.
type AttachmentKey struct {
	App     string `yaml:"app"`
	Program string `yaml:"program"`
	Point
	Copy int `yaml:"copy"`
}

func (k AttachmentKey) Compare(o AttachmentKey) int {
	return cmp.Or(strings.Compare(k.App, o.App), strings.Compare(k.Program, o.Program), k.compare(o.Point), cmp.Compare(k.Copy, o.Copy))
}

func (k AttachmentKey) String() string {
	return strings.TrimSpace(k.App+"/"+k.Program+" "+k.Point.String()) + copySuffix(k.Copy)
}

// Attachment is how a program runs at its point. Changing one lets no packet
// past the program. Put fails with seam.ErrNotFound if the pod has no link.
type Attachment struct {
	Load      int      `yaml:"load" help:"The copy of the application, in the table programs."`
	Priority  int      `yaml:"priority"`
	ProceedOn []string `yaml:"proceedOn"`
}

// Equal reports whether the two are the same.
func (a Attachment) Equal(o Attachment) bool {
	return a.Load == o.Load && a.Priority == o.Priority && slices.Equal(a.ProceedOn, o.ProceedOn)
}
