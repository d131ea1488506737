// Package lab is the kernel side of a run. It knows nothing of scenarios, or of the
// control plane.
package lab

import (
	"errors"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
)

// Lab is a cluster of namespaces with its prober. One that reuses
// namespaces can serve run after run of one set of systems, with a Reset between.
type Lab struct {
	Cluster *cluster.Cluster
	Prober  *probe.Prober
}

// New makes a cluster with no nodes.
func New(options cluster.Options) (*Lab, error) {
	c, err := cluster.New(options)
	if err != nil {
		return nil, err
	}
	p, err := probe.New(c)
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return &Lab{c, p}, nil
}

// Reset makes the lab as good as new.
func (l *Lab) Reset() error {
	l.Prober.Reset()
	return l.Cluster.Reset()
}

// Close frees all that the lab holds in the kernel.
func (l *Lab) Close() error {
	return errors.Join(l.Prober.Close(), l.Cluster.Close())
}
