package bpfapp

import (
	"errors"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
)

type loadRow = seam.Row[apps.LoadKey, apps.Load]

// pass is one reconciliation of one application.
type pass struct {
	*agent
	name       string
	app, state *seam.Object
	// loads are the application's rows of the table programs.
	loads []loadRow
}

// errStale ends a pass that a cache has misled.
var errStale = errors.New("the cache is behind")

func (a *agent) reconcile(name string) error {
	if !synced(a.apps, a.nodes, a.pods) {
		return nil
	}
	p := &pass{agent: a, name: name, app: a.apps.Get(name)}
	if err := p.run(a.nodes.Get(a.Node())); !errors.Is(err, errStale) {
		return err
	}
	return nil
}

func (p *pass) run(node *seam.Object) (err error) {
	if err := p.readLoads(); err != nil {
		return err
	}
	if p.app == nil || node == nil {
		delete(p.rejected, p.name)
		return p.unload(everything)
	}
	owner := StateSpec{Node: node.Name, NodeUID: node.UID, App: p.name, AppUID: p.app.UID}
	if p.state, err = p.findState(owner); err != nil {
		return err
	}
	if p.state == nil && p.app.Terminating {
		return p.unload(everything)
	}
	selected := selects(p.app, node)
	if err := p.open(owner, selected); err != nil {
		return err
	}
	switch {
	case p.app.Terminating:
		return p.clear(Unloaded)
	case !selected:
		return p.clear(NotSelected)
	}
	if err := p.load(owner); err != nil {
		return err
	}
	if len(p.loads) == 0 {
		return nil
	}
	links, err := p.link()
	return errors.Join(err, p.record(State{Generation: p.app.Generation, Load: Loaded, Loads: p.count(), Links: links}))
}

func (p *pass) readLoads() error {
	if !p.noCopies {
		rows, err := p.listPrograms()
		p.loads = slices.DeleteFunc(rows, func(row loadRow) bool { return row.Key.App != p.name })
		return err
	}
	key := apps.LoadKey{App: p.name}
	load, err := p.programs.Get(key)
	if err == nil {
		p.loads = []loadRow{{Key: key, Value: load}}
	} else if !errors.Is(err, seam.ErrNotFound) {
		return fmt.Errorf("read the program: %w", err)
	}
	return nil
}

// open makes sure of a state, and that it counts every load before any is undone.
func (p *pass) open(owner StateSpec, selected bool) (err error) {
	if p.state == nil {
		if err := p.stillWanted(owner); err != nil {
			return err
		}
		first := State{Generation: p.app.Generation, Load: NotSelected}
		if selected || len(p.loads) > 0 {
			first.Load = Loading
		}
		p.state, err = p.createState(owner, first)
		return err
	}
	next := p.recorded()
	next.Loads = p.count()
	return p.record(next)
}

func (p *pass) stillWanted(owner StateSpec) error {
	alive, err := p.alive(owner)
	if err == nil && !alive {
		return errStale
	}
	return err
}

// count takes in a load that a crash kept from being recorded.
func (p *pass) count() int {
	count := p.recorded().Loads
	for _, row := range p.loads {
		if row.Value.State == p.state.UID {
			count = max(count, row.Value.Number)
		}
	}
	return count
}

func everything(loadRow) bool { return true }

// unload takes the attachments along.
func (p *pass) unload(doomed func(loadRow) bool) error {
	for i := len(p.loads) - 1; i >= 0; i-- {
		if row := p.loads[i]; doomed(row) {
			if err := p.programs.Delete(row.Key); err != nil {
				return fmt.Errorf("unload: %w", err)
			}
			p.loads = slices.Delete(p.loads, i, i+1)
			p.madeRoom()
		}
	}
	return nil
}

// clear cleans up, and only then says so.
func (p *pass) clear(why LoadStatus) error {
	if err := p.unload(everything); err != nil {
		return err
	}
	return p.record(State{Generation: p.app.Generation, Load: why, Loads: p.count()})
}

// load leaves the node with the application's present code, or with none and a state that says why.
func (p *pass) load(owner StateSpec) error {
	spec := seam.Spec[Spec](p.app)
	code, refusal := spec.Code(), spec.Check()
	err := p.unload(func(row loadRow) bool {
		return refusal != nil || row.Value.UID != p.app.UID || !row.Value.Equal(code) || p.surplus(row.Key)
	})
	if err != nil || slices.ContainsFunc(p.loads, func(row loadRow) bool { return row.Key.Copy == 0 }) {
		return err
	}
	if earlier, ok := p.rejected[p.name]; ok && refusal == nil && earlier.code.Equal(code) {
		refusal = earlier.err
	}
	if refusal != nil {
		return p.loadFailed(refusal)
	}
	// The state says that there may be something to clean up, and then the
	// application is read. The operator does the two the other way round, so one
	// of them sees the other.
	if p.recorded().Load.clean() {
		if err := p.record(State{Generation: p.app.Generation, Load: Loading, Loads: p.count()}); err != nil {
			return err
		}
	}
	if err := p.stillWanted(owner); err != nil {
		return err
	}
	switch err := p.put(0); {
	case apps.Refused(err):
		p.rejected = lazymap.Put(p.rejected, p.name, rejection{code, err})
		return p.loadFailed(err)
	case err != nil:
		return errors.Join(err, p.loadFailed(err))
	}
	return nil
}

func (p *pass) put(nth int) error {
	row := loadRow{
		Key:   apps.LoadKey{App: p.name, Copy: nth},
		Value: apps.Load{Code: seam.Spec[Spec](p.app).Code(), UID: p.app.UID, State: p.state.UID, Number: p.count() + 1},
	}
	p.noCopies = p.noCopies && nth == 0
	if err := p.programs.Put(row.Key, row.Value); err != nil {
		return err
	}
	p.loads = append(p.loads, row)
	return nil
}

func (p *pass) loadFailed(err error) error {
	return p.record(State{Generation: p.app.Generation, Load: LoadError, Error: err.Error(), Loads: p.count()})
}
