package scenario

import (
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Delete deletes an object. Its options have their defaults filled in.
type Delete struct {
	is     `yaml:"-"`
	Object ref.Ref
	NodeDeletion
	PodDeletion
}

// NodeDeletion holds the options of delete for a node.
type NodeDeletion struct {
	KeepMachine bool `yaml:"keepMachine" help:"The node's agent and kernel state live on."`
	KeepPods    bool `yaml:"keepPods" help:"Its pods stay until they are collected, 40s later. The default in version 2."`
}

// PodDeletion holds the options of delete for a pod.
type PodDeletion struct {
	Grace time.Duration `yaml:"grace" help:"The pod is terminating, and keeps its network this long."`
	Force bool          `yaml:"force" help:"The object goes at once, and DEL follows. The default in version 1, unless grace is given."`
}

func (p *parser) delete(subject, options *yamldoc.Value) (Action, error) {
	object, err := p.object(subject)
	if err != nil {
		return nil, err
	}
	p.names.delete(object)
	if err := p.checkRealWrite(subject, options, &seam.Object{Kind: object.Kind, Name: object.Name}); err != nil {
		return nil, err
	}
	d := &Delete{Object: object}
	switch object.Kind {
	case seam.KindNode:
		err = yamldoc.Decode(options, &d.NodeDeletion)
		if !given(options.Get("keepPods")) {
			d.KeepPods = p.defaults.KeepPods
		}
		p.keepsPods = p.keepsPods || d.KeepPods
	case seam.KindPod:
		d.PodDeletion, err = p.podDeletion(options)
	default:
		err = noOptions(options)
	}
	return d, err
}

func (p *parser) podDeletion(options *yamldoc.Value) (d PodDeletion, _ error) {
	if err := yamldoc.Decode(options, &d); err != nil {
		return d, err
	}
	switch grace := options.Get("grace"); {
	case !given(grace):
		if !given(options.Get("force")) {
			d.Force = !p.defaults.GracefulDelete
		}
	case d.Force:
		return d, grace.Errorf("give grace or force, not both")
	case d.Grace < 0 || d.Grace > MaxAdvance:
		return d, grace.Errorf("grace is a duration from 0s up to %.0fh, not %s", MaxAdvance.Hours(), grace)
	}
	return d, nil
}
