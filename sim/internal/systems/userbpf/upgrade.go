package userbpf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// upgrade is the option of the verb bpf that replaces a node's object.
type upgrade struct {
	File      *yamldoc.Value `yaml:"object,required" help:"The new ELF file, compiled with -g."`
	Attach    *[]Attachment  `yaml:"attach" help:"Those of the cluster, if not given."`
	Variables *yamldoc.Value `yaml:"variables" help:"The values that global variables start with. Those of the cluster, if not given."`
	Reasons   *Reasons       `yaml:"reasons" help:"Those of the cluster, if not given."`
	Meant     *yamldoc.Value `yaml:"meant" help:"Those of the cluster, if not given."`
}

// object reads the new object, and gives it the cluster's values for what the step leaves out.
func (u *upgrade) object(settings sim.Settings) (*Object, error) {
	original := objectOf(settings)
	o := &Object{
		File: u.File, Attach: slices.Clone(original.Attach), Variables: original.Variables,
		Reasons: cmp.Or(u.Reasons, original.Reasons), Meant: cmp.Or(u.Meant, original.Meant),
	}
	if u.Attach != nil {
		o.Attach = slices.Clone(*u.Attach)
	}
	if !u.Variables.IsNull() {
		o.Variables = u.Variables
	}
	if err := o.read(settings); err != nil {
		return nil, err
	}
	if err := o.checkAttachments(); err != nil {
		return nil, u.blame(err, "attach", u.Attach == nil)
	}
	var err error
	if o.record, err = o.Reasons.check(o); err != nil {
		return nil, u.blame(err, "reasons", u.Reasons == nil)
	}
	if err := o.checkMeant(); err != nil {
		return nil, u.blame(err, "meant", u.Meant == nil)
	}
	if o.initial, err = o.assignments(o.Variables); err != nil {
		return nil, u.blame(err, "variables", u.Variables.IsNull())
	}
	return o, nil
}

// blame moves an error about a field that was taken from the cluster to the step.
func (u *upgrade) blame(err error, field string, inherited bool) error {
	if !inherited {
		return err
	}
	return u.File.Errorf("%s does not fit the cluster's `%s`, so the upgrade needs its own: %v", u.File.Text, field, err)
}

// upgraded has the object that each node was last upgraded to, by the node's number. It
// lasts for one run, and through reboots, as a file on the node's disk would.
type upgraded struct{ objects map[int]*Object }

// installedOn returns the object that a node runs, and loads when it boots.
func installedOn(w sim.World, node sim.Node) *Object {
	if o := sim.State[upgraded](w).objects[node.Number()]; o != nil {
		return o
	}
	return objectOf(w.Settings())
}

func (u *upgraded) install(node sim.Node, o *Object) {
	if u.objects == nil {
		u.objects = map[int]*Object{}
	}
	u.objects[node.Number()] = o
}

func runUpgrade(w sim.World, node sim.Node, r *resident, o options) error {
	object, err := o.Upgrade.object(w.Settings())
	if err != nil {
		return err
	}
	want := "an upgrade to " + object.File.Text
	if o.Refused != "" {
		want = fmt.Sprintf("a refusal of %s with %q", object.File.Text, o.Refused)
	}
	next, err := load(object, env{w, r.machine}, r.pins, r.replaced)
	switch refusal, refused := errors.AsType[*refusalError](err); {
	case refused && o.Refused != "" && strings.Contains(refusal.reason, o.Refused):
		return nil
	case refused:
		return &sim.Mismatch{Want: want, Got: "a refusal: " + refusal.reason}
	case err != nil:
		return fmt.Errorf("load %s: %w", object.File.Text, err)
	}
	sim.State[upgraded](w).install(node, object)
	sim.State[deliveries](w).noteUpgrade()
	if err := r.switchTo(next); err != nil || o.Refused == "" {
		return err
	}
	return &sim.Mismatch{Want: want, Got: "an upgrade"}
}
