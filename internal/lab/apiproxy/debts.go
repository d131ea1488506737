package apiproxy

import (
	"slices"
	"time"
)

const (
	// backoffLimit is beyond the longest that client-go waits before it tries again.
	backoffLimit = 70 * time.Second
	// listLimit is the wait for a first watch, which follows its list at once or never.
	listLimit = 2 * time.Second
)

// debt is a watch that the agent is expected to open.
type debt struct {
	scope scope
	until time.Time
	// listed says that the list before the watch has been answered.
	listed bool
	// missed says that the agent has missed events in an outage.
	missed bool
}

func (d *debt) lapsed() bool { return time.Now().After(d.until) }

// debts keeps lapsed ones too, so that an agent whose requests fail for good is waited
// for only once.
type debts []*debt

func (ds *debts) add(s scope) *debt {
	d := &debt{scope: s, until: time.Now().Add(backoffLimit)}
	*ds = append(*ds, d)
	return d
}

func (ds *debts) find(s scope) *debt {
	if i := slices.IndexFunc(*ds, func(d *debt) bool { return d.scope == s }); i >= 0 {
		return (*ds)[i]
	}
	return nil
}

// count returns how many watches of a scope are still expected.
func (ds *debts) count(s scope) (n int) {
	for _, d := range *ds {
		if d.scope == s && !d.lapsed() {
			n++
		}
	}
	return n
}

func (ds *debts) pay(s scope) {
	paid := ds.find(s)
	*ds = slices.DeleteFunc(*ds, func(d *debt) bool { return d == paid || d.scope == s && d.lapsed() })
}

func (ds *debts) markMissed(s scope, missed bool) {
	for _, d := range *ds {
		d.missed = d.missed || missed && d.scope == s
	}
}

// interrupt starts an outage. An agent that has no watch may miss anything in it.
func (ds *debts) interrupt() {
	*ds = slices.DeleteFunc(*ds, (*debt).lapsed)
	for _, d := range *ds {
		d.missed = true
	}
}

// renew ends an outage.
func (ds *debts) renew() {
	for _, d := range *ds {
		d.until = time.Now().Add(backoffLimit)
	}
}

// cause is why a list or watch has failed.
type cause int

const (
	byFault cause = iota
	byOutage
	byServer
)

// expectRetry notes that a call has failed. If it was an informer's, a watch is owed.
func (p *Proxy) expectRetry(c *call, why cause) {
	p.mu.Lock()
	defer p.mu.Unlock()
	d := p.debts.find(c.scope)
	switch {
	case c.Verb != Watch && !c.isInformerList():
		return
	case d == nil && c.Verb == List && p.isWatching(c.scope):
		return
	case d == nil:
		d = p.debts.add(c.scope)
	case why != byServer:
		d.until, d.listed = time.Now().Add(backoffLimit), false
	}
	d.missed = d.missed || why == byOutage
}

// expectWatch notes that an informer's list has been answered. Programs also send such
// lists with no watch to follow, so a list alone is waited on briefly, and only if it
// has the resourceVersion 0 and the limit with which client-go starts an informer.
func (p *Proxy) expectWatch(c *call) {
	d, query := p.debts.find(c.scope), c.r.URL.Query()
	limit := listLimit
	if d != nil && p.watched[c.scope] {
		limit = backoffLimit
	}
	if d == nil && query.Get("resourceVersion") == "0" && query.Has("limit") && !p.isWatching(c.scope) {
		d = p.debts.add(c.scope)
	}
	if d != nil && !d.listed {
		d.until, d.listed = time.Now().Add(limit), true
	}
}

func (p *Proxy) isWatching(s scope) bool {
	return slices.ContainsFunc(p.feeds, func(f *feed) bool { return f.scope == s && f.client != nil })
}
