package scenario

import (
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Reboot wipes a machine.
type Reboot struct {
	is   `yaml:"-"`
	Node string `yaml:"-"`
	Del  bool   `yaml:"del" help:"Each dead sandbox gets its DEL before the pod gets a new one. The default in version 2."`
}

// Cut parts a node from the underlay, from another node or from the API.
type Cut struct {
	is   `yaml:"-"`
	Node string `yaml:"-"`
	// From is a node, ref.APIServer or ref.Underlay.
	From ref.Ref `yaml:"-"`
}

// CutOptions holds the options of cut.
type CutOptions struct {
	From *yamldoc.Value `yaml:"from" help:"node/NAME or api. If not given, the node loses its whole link, and keeps the API."`
}

// Heal ends all of a node's cuts.
type Heal struct {
	is   `yaml:"-"`
	Node string
}

// Flap takes a node's uplink down and up.
type Flap struct {
	is   `yaml:"-"`
	Node string
}

// Finish ends a pod's work, and leaves its object.
type Finish struct {
	is  `yaml:"-"`
	Pod string
}

// Kill destroys a pod's sandbox.
type Kill struct {
	is  `yaml:"-"`
	Pod string
}

func (p *parser) reboot(subject, options *yamldoc.Value) (Action, error) {
	node, err := p.object(subject, seam.KindNode)
	if err != nil {
		return nil, err
	}
	r := &Reboot{Node: node.Name}
	err = yamldoc.Decode(options, r)
	if !given(options.Get("del")) {
		r.Del = p.defaults.RebootDel
	}
	return r, err
}

func (p *parser) cut(subject, options *yamldoc.Value) (Action, error) {
	node, err := p.object(subject, seam.KindNode)
	if err != nil {
		return nil, err
	}
	if err := yamldoc.Decode(options, &CutOptions{}); err != nil {
		return nil, err
	}
	c := &Cut{Node: node.Name, From: ref.Underlay}
	switch from := options.Get("from"); {
	case from == nil:
	case !given(from):
		return nil, from.Errorf("from is empty: give node/NAME or api, or leave it out to cut the whole link")
	case from.Text == ref.APIServer.String():
		c.From = ref.APIServer
	default:
		if c.From, err = p.object(from, seam.KindNode); c.From == node {
			return nil, from.Errorf("%s cannot be cut from itself", node)
		}
	}
	return c, err
}

// bareSubject reads a step that has a subject of one kind, and no options.
func (p *parser) bareSubject(subject, options *yamldoc.Value, kind string) (name string, _ error) {
	object, err := p.object(subject, kind)
	if err != nil {
		return "", err
	}
	return object.Name, noOptions(options)
}

func (p *parser) heal(subject, options *yamldoc.Value) (Action, error) {
	node, err := p.bareSubject(subject, options, seam.KindNode)
	return &Heal{Node: node}, err
}

func (p *parser) flap(subject, options *yamldoc.Value) (Action, error) {
	node, err := p.bareSubject(subject, options, seam.KindNode)
	return &Flap{Node: node}, err
}

func (p *parser) finish(subject, options *yamldoc.Value) (Action, error) {
	pod, err := p.bareSubject(subject, options, seam.KindPod)
	return &Finish{Pod: pod}, err
}

func (p *parser) kill(subject, options *yamldoc.Value) (Action, error) {
	pod, err := p.bareSubject(subject, options, seam.KindPod)
	return &Kill{Pod: pod}, err
}
