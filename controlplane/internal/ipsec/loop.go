package ipsec

import "github.com/netchurn/netchurn/seam"

// loop runs a reconciler for events and sweeps. Its pass is full, and so reads
// the tables afresh, at the start, at a sweep and after an error.
type loop struct {
	cache seam.Cache
	queue seam.Queue
	pass  func(full bool) error
	clean bool
}

// start watches a kind. handle reports whether an event calls for a pass.
func (l *loop) start(p seam.Process, name, kind string, handle func(seam.Event) bool, pass func(full bool) error) {
	l.pass = pass
	l.queue = p.Queue(name, func(string) error { return l.run() })
	l.cache = p.Client().Watch(kind, func(e seam.Event) {
		if handle(e) {
			l.wake()
		}
	})
	l.cache.OnSynced(l.wake)
	p.Sweep(name, func() error {
		l.clean = false
		return l.run()
	})
}

func (l *loop) wake() { l.queue.Add("all") }

func (l *loop) run() error {
	// A part of the first listing cannot tell what is gone from what is to come.
	if !l.cache.Synced() {
		return nil
	}
	err := l.pass(!l.clean)
	l.clean = err == nil
	return err
}
