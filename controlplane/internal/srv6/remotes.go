package srv6

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
)

// remotes keeps remote_sids equal to the advertisements of other nodes. Nothing
// else writes that table, so it needs no lock.
type remotes struct {
	node  string
	table seam.Table[datapath.RemoteKey, datapath.RemoteSID]
	queue seam.Queue
	cache seam.Cache
	// claims holds the advertisements of each address: more than one while a
	// node has yet to withdraw that of a pod that is gone.
	claims map[datapath.RemoteKey][]*seam.Object
	dirty  map[datapath.RemoteKey]bool
}

// The keys of the queue.
const (
	keyChanged = "changed"
	keyAll     = "all"
)

func newRemotes(p seam.Process) *remotes {
	r := &remotes{
		node: p.Node(), table: datapath.RemoteSIDs.On(p),
		claims: map[datapath.RemoteKey][]*seam.Object{}, dirty: map[datapath.RemoteKey]bool{},
	}
	r.queue = p.Queue("srv6-remotes", func(key string) error {
		if key == keyAll {
			return r.sweep()
		}
		return r.flush()
	})
	p.Sweep("srv6-remotes", r.sweep)
	return r
}

func (r *remotes) follow(cache seam.Cache) {
	r.cache = cache
	cache.OnSynced(func() { r.queue.Add(keyAll) })
}

func remoteKeys(ad *seam.Object) (keys []datapath.RemoteKey) {
	spec := seam.Spec[api.AdvertisementSpec](ad)
	for _, addr := range spec.Addresses() {
		keys = append(keys, datapath.RemoteKey{Tag: spec.Tag, IP: addr})
	}
	return keys
}

func (r *remotes) onAdvertisement(e seam.Event) {
	for _, key := range remoteKeys(e.Old) {
		r.dirty[key] = true
		r.claims[key] = slices.DeleteFunc(r.claims[key], func(ad *seam.Object) bool { return ad.Name == e.Old.Name })
		if len(r.claims[key]) == 0 {
			delete(r.claims, key)
		}
	}
	for _, key := range remoteKeys(e.New) {
		r.dirty[key] = true
		r.claims[key] = append(r.claims[key], e.New)
	}
	r.queue.Add(keyChanged)
}

// want returns the SID of the address's latest holder, unless that is on this node.
func (r *remotes) want(key datapath.RemoteKey) netip.Addr {
	var latest *seam.Object
	for _, ad := range r.claims[key] {
		if seam.Spec[api.AdvertisementSpec](ad).Serial >= seam.Spec[api.AdvertisementSpec](latest).Serial {
			latest = ad
		}
	}
	if latest == nil || latest.Labels[api.LabelNode] == r.node {
		return netip.Addr{}
	}
	return seam.Spec[api.AdvertisementSpec](latest).SID
}

func (r *remotes) flush() error {
	for _, key := range slices.SortedFunc(maps.Keys(r.dirty), datapath.RemoteKey.Compare) {
		if err := r.write(key); err != nil {
			return fmt.Errorf("write %s[%s]: %w", datapath.RemoteSIDs, key, err)
		}
		delete(r.dirty, key)
	}
	return nil
}

func (r *remotes) write(key datapath.RemoteKey) error {
	got, err := r.table.Get(key)
	if notfound.Ignore(err) != nil {
		return err
	}
	switch want := r.want(key); {
	case got.SID == want:
		return nil
	case got.SID.IsValid() && !r.cache.Synced():
		// The rest of the first listing may bear the row out.
		return nil
	case want.IsValid():
		return r.table.Put(key, datapath.RemoteSID{SID: want})
	default:
		return r.table.Delete(key)
	}
}

func (r *remotes) sweep() error {
	rows, err := r.table.List()
	if err != nil {
		return fmt.Errorf("list %s: %w", datapath.RemoteSIDs, err)
	}
	present := make(map[datapath.RemoteKey]bool, len(rows))
	for _, row := range rows {
		present[row.Key] = true
		if row.Value.SID != r.want(row.Key) {
			r.dirty[row.Key] = true
		}
	}
	for key := range r.claims {
		if !present[key] && r.want(key).IsValid() {
			r.dirty[key] = true
		}
	}
	return r.flush()
}
