package ipam

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/seam"
)

// poolRecord is a pool's status as stored. The books follow it and never lead,
// so a restart finds accepted versions that fit together.
type poolRecord struct {
	uid    string
	status PoolStatus
}

func (o *operator) reconcilePools() error {
	if !o.restored && !o.restore() {
		return nil
	}
	if err := o.restoreSurvivors(); err != nil {
		return err
	}
	if err := o.resolveUnsure(); err != nil {
		return err
	}
	for _, name := range o.unjudgedAfter("") {
		if pool, record := o.poolCache.Get(name), o.pools[name]; record != nil && (pool == nil || pool.UID != record.uid) {
			before := o.books.CIDRs(name)
			delete(o.pools, name)
			delete(o.behindOrphans, name)
			o.books.DeletePool(name)
			o.booksChanged(before)
		}
	}
	// Refusals come last, because accepting one pool can make room for another.
	for again := true; again; {
		var err error
		if again, err = o.judgePools(true); err != nil {
			return err
		}
	}
	if _, err := o.judgePools(false); err != nil {
		return err
	}
	o.poolsStale = false
	o.wake()
	return nil
}

// judgePools stores the verdicts that are, or are not, acceptances.
func (o *operator) judgePools(ready bool) (changed bool, err error) {
	for names := o.unjudgedAfter(""); len(names) > 0; {
		name := names[0]
		names = names[1:]
		pool := o.poolCache.Get(name)
		if pool == nil {
			delete(o.unjudged, name)
			continue
		}
		record := o.poolRecord(pool)
		verdict := o.judge(pool, record.status)
		if verdict.equal(record.status) {
			delete(o.unjudged, name)
			continue
		}
		if verdict.Ready != ready {
			continue
		}
		if !verdict.Ready {
			o.Log().Errorf("refuse %s: %s: %s", pool.Ref(), verdict.Reason, verdict.Message)
		}
		stored, err := seam.Mutate(o.Client(), KindPool, pool.Name, func(live *seam.Object) *seam.Object {
			if live.UID != pool.UID {
				return nil
			}
			return seam.WithStatus(live, verdict)
		})
		switch {
		case errors.Is(err, seam.ErrNotFound): // its event is on the way
		case err != nil:
			o.unsure = pool.Name
			return false, fmt.Errorf("write status of %s: %w", pool.Ref(), err)
		case stored.UID == pool.UID:
			before := len(o.unjudged)
			o.adopt(pool.Name, record, verdict)
			if changed = true; len(o.unjudged) > before {
				names = o.unjudgedAfter(name)
			}
		}
	}
	return changed, nil
}

func (o *operator) unjudgedAfter(name string) []string {
	if len(o.unjudged) == 0 {
		// To walk a map costs as much as it has ever held.
		o.unjudged = nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.unjudged)), func(other string) bool { return other <= name })
}

func (o *operator) judge(pool *seam.Object, previous PoolStatus) PoolStatus {
	spec := seam.Spec[PoolSpec](pool)
	parsed, err := spec.Parse()
	if err == nil {
		err = o.books.CheckPool(pool.Name, parsed)
	}
	if err != nil {
		return PoolStatus{Reason: refusal(err), Message: err.Error(), Accepted: previous.Accepted}
	}
	return PoolStatus{Ready: true, Accepted: spec}
}

func refusal(err error) string {
	switch {
	case errors.Is(err, blocks.ErrMaskSizeChanged):
		return MaskSizeChanged
	case errors.Is(err, blocks.ErrOverlap):
		return Overlap
	case errors.Is(err, blocks.ErrOrphanedBlock):
		return OrphanedBlock
	}
	return InvalidCIDR
}

// resolveUnsure learns whether a failed write landed, before any other verdict builds on it.
func (o *operator) resolveUnsure() error {
	if o.unsure == "" {
		return nil
	}
	live, err := o.Client().Get(KindPool, o.unsure)
	if notfound.Ignore(err) != nil {
		return fmt.Errorf("read back pool/%s: %w", o.unsure, err)
	}
	if record := o.pools[o.unsure]; err == nil && live.UID == record.uid {
		o.adopt(o.unsure, record, seam.Status[PoolStatus](live))
	}
	o.unsure = ""
	return nil
}

func (o *operator) poolRecord(pool *seam.Object) *poolRecord {
	if o.pools[pool.Name] == nil {
		o.pools[pool.Name] = &poolRecord{uid: pool.UID}
	}
	return o.pools[pool.Name]
}

// adopt makes the books follow a status that is known to be stored.
func (o *operator) adopt(name string, record *poolRecord, status PoolStatus) {
	unchanged := status.Accepted.Equal(record.status.Accepted)
	o.setStatus(name, record, status)
	if unchanged {
		return
	}
	before := o.books.CIDRs(name)
	parsed, err := status.Accepted.Parse()
	if err == nil {
		err = o.books.SetPool(name, parsed)
	}
	if err != nil {
		o.Log().Errorf("load the accepted version of pool/%s: %v", name, err)
		o.setStatus(name, record, PoolStatus{})
	}
	o.booksChanged(slices.Concat(before, o.books.CIDRs(name)))
}

func (o *operator) setStatus(name string, record *poolRecord, status PoolStatus) {
	if record.status = status; status.Reason == OrphanedBlock {
		o.behindOrphans[name] = true
	} else {
		delete(o.behindOrphans, name)
	}
}

// booksChanged follows a change of CIDRs, which can make or mend orphans on any node.
func (o *operator) booksChanged(cidrs []netip.Prefix) {
	o.rejudge(cidrs...)
	for _, node := range o.nodeCache.List() {
		o.waiting[node.Name] = true
	}
}
