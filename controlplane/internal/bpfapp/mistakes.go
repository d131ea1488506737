package bpfapp

import (
	"slices"

	"github.com/netchurn/netchurn/datapath/apps"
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

// trustState hides each attachment that the state does not list, so its link
// counts as new. As with any new link, it gets a name that is not in use.
func (p *pass) trustState(wanted, have attachments) {
	names := map[apps.AttachmentKey]apps.AttachmentKey{}
	for _, key := range slices.Backward(sortedKeys(have)) {
		link := key
		link.Copy = 0
		listed := slices.ContainsFunc(p.recorded().Links, func(l LinkState) bool {
			return l.Status == Attached && l.Program == key.Program && l.Point == key.Point
		})
		if _, named := names[link]; named {
			delete(have, key)
			continue
		}
		if !listed {
			delete(have, key)
			key.Copy++
		}
		names[link] = key
	}
	for link, name := range names {
		if value, ok := wanted[link]; ok {
			delete(wanted, link)
			wanted[name] = value
		}
	}
}
