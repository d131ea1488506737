package bpfapp

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
)

// link attaches what is wanted before it detaches what is not, so that no packet
// goes unfiltered between the two. Its error is that of the links which another
// try may mend.
func (p *pass) link() ([]LinkState, error) {
	rows, err := p.attachments.List()
	if err != nil {
		return p.recorded().Links, fmt.Errorf("list attachments: %w", err)
	}
	have := attachments{}
	for _, row := range rows {
		if row.Key.App == p.name {
			have[row.Key] = row.Value
		}
	}
	plan := p.plan(p.app)
	if p.Bugs().On(BugDuplicateAfterCrash) {
		p.trustState(plan.wanted, have)
	}
	delete(p.crowded, p.name)
	links := plan.invalid
	var errs []error
	for _, key := range sortedKeys(plan.wanted) {
		link, err := p.attach(key, plan.wanted[key], have)
		links, errs = append(links, link), append(errs, err)
	}
	for _, key := range sortedKeys(have) {
		if _, wanted := plan.wanted[key]; wanted {
			continue
		}
		if err := p.attachments.Delete(key); err != nil {
			err = fmt.Errorf("detach %s: %w", key, err)
			links = append(links, LinkState{Program: key.Program, Point: key.Point, Status: Attached, Error: err.Error()})
			errs = append(errs, err)
			continue
		}
		p.madeRoom()
	}
	if p.Bugs().On(BugReloadPerAttach) {
		errs = append(errs, p.unloadUnusedCopies())
	}
	return links, errors.Join(errs...)
}

func (p *pass) attach(key apps.AttachmentKey, want apps.Attachment, have attachments) (_ LinkState, err error) {
	link := LinkState{Program: key.Program, Point: key.Point, Status: Attached}
	old, attached := have[key]
	if p.Bugs().On(BugReloadPerAttach) {
		want.Load, err = p.ownCopy(want, old, attached)
	}
	if err == nil && (!attached || !old.Equal(want)) {
		err = p.attachments.Put(key, want)
	}
	switch {
	case err == nil:
		return link, nil
	case errors.Is(err, seam.ErrNotFound):
		// Either the pod's event is late, or its link will be made again.
		link.Status = Detached
		return link, err
	case !attached:
		link.Status = LinkError
	}
	link.Error = err.Error()
	if apps.Refused(err) {
		p.crowded = lazymap.Put(p.crowded, p.name, true)
		return link, nil
	}
	return link, err
}

func sortedKeys(m attachments) []apps.AttachmentKey {
	return slices.SortedFunc(maps.Keys(m), apps.AttachmentKey.Compare)
}
