package bpfapp

import (
	"slices"

	"github.com/netchurn/netchurn/internal/datapath/apps"
	"github.com/netchurn/netchurn/seam"
)

// The bugs that can be switched back on.
const (
	BugReloadPerAttach     = "bpfapp-reload-per-attach"
	BugDuplicateAfterCrash = "bpfapp-duplicate-after-crash"
)

// surplus reports a second copy, which only BugReloadPerAttach has a use for.
func (p *pass) surplus(key apps.LoadKey) bool {
	return key.Copy != 0 && !p.Bugs().On(BugReloadPerAttach)
}

// ownCopy loads the application again for a link that is new or edited.
func (p *pass) ownCopy(want, old apps.Attachment, attached bool) (int, error) {
	if want.Load = old.Load; attached && want.Equal(old) {
		return old.Load, nil
	}
	nth := 0
	for _, row := range p.loads {
		nth = max(nth, row.Key.Copy+1)
	}
	return nth, p.put(nth)
}

func (p *pass) unloadUnusedCopies() error {
	rows, err := p.attachments.List()
	if err != nil {
		return err
	}
	return p.unload(func(load loadRow) bool {
		return load.Key.Copy != 0 && !slices.ContainsFunc(rows, func(row seam.Row[apps.AttachmentKey, apps.Attachment]) bool {
			return row.Key.App == p.name && row.Value.Load == load.Key.Copy
		})
	})
}

// unknownToState reports an attachment that BugDuplicateAfterCrash cannot see.
func (p *pass) unknownToState(key apps.AttachmentKey) bool {
	return p.Bugs().On(BugDuplicateAfterCrash) && !slices.ContainsFunc(p.recorded().Links, func(link LinkState) bool {
		return link.Status == Attached && link.Program == key.Program && link.Point == key.Point
	})
}

// trustState takes a link that the state does not list for a new one. As with
// any new link, the kernel finds it a name that is not in use.
func (p *pass) trustState(wanted, have attachments) {
	for _, key := range sortedKeys(wanted) {
		if !p.unknownToState(key) {
			continue
		}
		value := wanted[key]
		delete(wanted, key)
		for _, taken := have[key]; taken; _, taken = have[key] {
			key.Copy++
		}
		wanted[key] = value
	}
}
