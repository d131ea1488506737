package bpfapp

import (
	"maps"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// checked lets loaded-once pass over an application for which nothing has changed.
type checked struct {
	// doubted are the applications to check, by name.
	doubted map[string]bool
	// hosts and pods are what every application depends on, as it last was.
	hosts []host
	pods  []runningPod
}

type host struct {
	boot   *nodeHistory
	object *seam.Object
}

type runningPod struct {
	object  *seam.Object
	sandbox string
	linked  bool
}

// seenRows are a machine's tables, as loaded-once last read them.
type seenRows struct {
	attachments []attachmentRow
	// loads is by application, and version is that of their table.
	loads   map[string][]loadRow
	version int64
	// unchecked are the applications whose loads have changed since they last passed.
	unchecked map[string]bool
}

func (c *checked) doubt(app string) { c.doubted = lazymap.Put(c.doubted, app, true) }

// follow doubts each application whose rows have changed, and all if the nodes or the pods have.
func (c *checked) follow(w sim.World, machines []machine) error {
	var hosts []host
	for _, m := range machines {
		hosts = append(hosts, host{m.history, m.Object()})
		c.followAttachments(m)
		if err := c.followLoads(m); err != nil {
			return err
		}
	}
	pods := make([]runningPod, 0, len(c.pods))
	for _, pod := range w.Pods() {
		if pod.Running {
			_, linked := w.Node(pod.Node).Machine().Interface(pod.Sandbox)
			pods = append(pods, runningPod{pod.Object, pod.Sandbox, linked})
		}
	}
	if !slices.Equal(hosts, c.hosts) || !slices.Equal(pods, c.pods) {
		c.hosts, c.pods = hosts, pods
		for _, app := range w.List(bpfapp.KindApp) {
			c.doubt(app.Name)
		}
	}
	return nil
}

// followAttachments compares whole listings, since an attachment can go with no write to its table.
func (c *checked) followAttachments(m machine) {
	seen := &m.history.seen
	same := func(a, b attachmentRow) bool { return a.Key == b.Key && a.Value.Equal(b.Value) }
	for _, rows := range [][]attachmentRow{seen.attachments, m.attachments} {
		for len(rows) > 0 {
			app := rows[0].Key.App
			if !slices.EqualFunc(attachmentsOf(seen.attachments, app), attachmentsOf(m.attachments, app), same) {
				c.doubt(app)
			}
			rows = rows[len(attachmentsOf(rows, app)):]
		}
	}
	seen.attachments = m.attachments
}

func (c *checked) followLoads(m machine) error {
	seen, table := &m.history.seen, m.kernel.Programs()
	keys, known := sim.WrittenRows(m.Node, apps.Programs, seen.version)
	if !known {
		rows, err := table.List()
		if err != nil {
			return err
		}
		for app := range seen.loads {
			c.doubt(app)
		}
		seen.loads = map[string][]loadRow{}
		for _, row := range rows {
			keys = append(keys, row.Key)
		}
	}
	for _, key := range keys {
		rows := slices.DeleteFunc(seen.loads[key.App], func(row loadRow) bool { return row.Key == key })
		if load, err := table.Get(key); err == nil {
			rows = append(rows, loadRow{Key: key, Value: load})
		} else if notfound.Ignore(err) != nil {
			return err
		}
		seam.SortRows(rows)
		seen.loads[key.App], seen.unchecked = rows, lazymap.Put(seen.unchecked, key.App, true)
		c.doubt(key.App)
	}
	seen.version = m.Version(string(apps.Programs))
	return nil
}

// uncheckedLoads returns those rows in key order.
func (s *seenRows) uncheckedLoads() (rows []loadRow) {
	for _, app := range slices.Sorted(maps.Keys(s.unchecked)) {
		rows = append(rows, s.loads[app]...)
	}
	return rows
}
