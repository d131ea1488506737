package nodeid_test

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec/nodeid"
)

func address(n int) netip.Addr { return netip.AddrFrom4([4]byte{198, 18, 0, byte(n)}) }

func TestEveryIDIsUsedBeforeOneReturns(t *testing.T) {
	m := nodeid.New(0)
	for want := 1; want <= 65535; want++ {
		id, err := m.Allocate(strconv.Itoa(want))
		if err != nil || int(id) != want {
			t.Fatalf("allocation %d gave %d, %v", want, id, err)
		}
	}
	_, err := m.Allocate("late")
	require.ErrorIs(t, err, nodeid.ErrExhausted)
	m.Delete("2333")
	id, err := m.Allocate("late")
	require.NoError(t, err)
	assert.EqualValues(t, 2333, id)
}

func TestLateDeleteLeavesAMovedAddress(t *testing.T) {
	m := nodeid.New(0)
	for _, uid := range []string{"old", "new"} {
		m.SetAddresses(nodeid.Node{UID: uid, Addresses: []netip.Addr{address(1)}})
		_, err := m.Allocate(uid)
		require.NoError(t, err)
	}
	m.SetAddresses(nodeid.Node{UID: "old", Addresses: []netip.Addr{address(1), address(2)}})
	assert.Equal(t, map[netip.Addr]uint16{address(1): 2, address(2): 1}, m.Dump())
	m.Delete("old")
	assert.Equal(t, map[netip.Addr]uint16{address(1): 2}, m.Dump())
}

// cluster is the truth that a Map is told of, unless its agent is down.
type cluster struct {
	*nodeid.Map
	limit   uint16
	created int
	nodes   map[string][]netip.Addr
	// ids are those that nodes must keep, and last the latest one given out.
	ids  map[string]uint16
	last uint16
	// pinned is the table that a stopped agent left, or nil while it runs.
	pinned map[netip.Addr]uint16
}

func (c *cluster) uids() []string { return slices.Sorted(maps.Keys(c.nodes)) }

func (c *cluster) pick(t *rapid.T) string {
	if len(c.nodes) == 0 {
		t.Skip()
	}
	return rapid.SampledFrom(c.uids()).Draw(t, "node")
}

func (c *cluster) setAddresses(t *rapid.T, uid string) {
	var free []netip.Addr
	for n := range 12 {
		free = append(free, address(n))
	}
	for other, taken := range c.nodes {
		free = slices.DeleteFunc(free, func(a netip.Addr) bool { return other != uid && slices.Contains(taken, a) })
	}
	if len(free) < 2 {
		t.Skip()
	}
	c.nodes[uid] = rapid.Permutation(free).Draw(t, "addresses")[:2]
	if c.pinned == nil {
		c.SetAddresses(nodeid.Node{UID: uid, Addresses: c.nodes[uid]})
	} else {
		delete(c.ids, uid)
	}
}

func (c *cluster) start() {
	c.Map = nodeid.New(c.limit)
	var live []nodeid.Node
	for _, uid := range c.uids() {
		live = append(live, nodeid.Node{UID: uid, Addresses: c.nodes[uid]})
	}
	c.Restore(c.pinned, live)
	for _, node := range live {
		c.SetAddresses(node)
		if id := c.ID(node.UID); id != 0 && c.ids[node.UID] == 0 {
			c.ids[node.UID] = id
		}
	}
	c.last = 0
	for _, id := range c.pinned {
		c.last = max(c.last, id)
	}
	c.pinned = nil
}

// nextFit is the model's choice: the first free ID after the last, or 0.
func (c *cluster) nextFit() uint16 {
	taken := slices.Collect(maps.Values(c.ids))
	for step := range c.limit {
		if id := (c.last+step)%c.limit + 1; !slices.Contains(taken, id) {
			return id
		}
	}
	return 0
}

func (c *cluster) check(t *rapid.T) {
	if c.pinned != nil {
		return
	}
	want := map[netip.Addr]uint16{}
	for _, uid := range c.uids() {
		if c.ids[uid] == 0 {
			if c.nextFit() == 0 {
				_, err := c.Allocate(uid)
				require.ErrorIs(t, err, nodeid.ErrExhausted)
				continue
			}
			c.last = c.nextFit()
			c.ids[uid] = c.last
		}
		id, err := c.Allocate(uid)
		require.NoError(t, err)
		require.Equal(t, c.ids[uid], id, "ID of %s", uid)
		require.Equal(t, uid, c.Owner(id))
		for _, addr := range c.nodes[uid] {
			want[addr] = id
		}
	}
	require.Equal(t, want, c.Dump())
	require.Len(t, c.IDs(), len(c.ids))
}

func TestMapFollowsAnyHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.Uint16Range(1, 6).Draw(t, "limit")
		c := &cluster{Map: nodeid.New(limit), limit: limit, nodes: map[string][]netip.Addr{}, ids: map[string]uint16{}}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				c.created++
				c.setAddresses(t, "n"+strconv.Itoa(c.created))
			},
			"change addresses": func(t *rapid.T) { c.setAddresses(t, c.pick(t)) },
			"delete": func(t *rapid.T) {
				uid := c.pick(t)
				delete(c.nodes, uid)
				delete(c.ids, uid)
				if c.pinned == nil {
					c.Delete(uid)
				}
			},
			"stop or start": func(*rapid.T) {
				if c.pinned == nil {
					c.pinned = c.Dump()
				} else {
					c.start()
				}
			},
			"": c.check,
		})
	})
}
