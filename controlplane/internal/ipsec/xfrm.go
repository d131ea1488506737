package ipsec

import (
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/seam"
)

// tunnel is a peer's two states of one generation.
type tunnel struct {
	in, out xfrm.State
}

func (t tunnel) rows(key xfrm.PolicyKey) [2]seam.Row[xfrm.StateKey, xfrm.State] {
	return [2]seam.Row[xfrm.StateKey, xfrm.State]{{Key: key.State(xfrm.In), Value: t.in}, {Key: key.State(xfrm.Out), Value: t.out}}
}

// xfrmTables writes tunnels. A tunnel is built from its states, to its policy,
// to its row of encrypt_keys, and taken down in reverse. So wherever an agent
// dies, the later rows show the next one which states have existed.
type xfrmTables struct {
	states   *mirror[xfrm.StateKey, xfrm.State]
	policies *mirror[xfrm.PolicyKey, xfrm.Policy]
	chosen   *mirror[datapath.NodeIDKey, datapath.EncryptKey]
}

func openXFRM(source seam.TableSource) xfrmTables {
	return xfrmTables{newMirror(xfrm.States, source), newMirror(xfrm.Policies, source), newMirror(datapath.EncryptKeys, source)}
}

func (x xfrmTables) load() error {
	for _, load := range []func() error{x.states.load, x.policies.load, x.chosen.load} {
		if err := load(); err != nil {
			return err
		}
	}
	return nil
}

// tunnelKeys lists every tunnel that an ID can have.
func tunnelKeys(id uint16) (keys [datapath.MaxKey]xfrm.PolicyKey) {
	for i := range keys {
		keys[i] = xfrm.PolicyKey{ID: id, SPI: uint8(i + 1)}
	}
	return keys
}

// ids returns the IDs that have a row.
func (x xfrmTables) ids() set[uint16] {
	ids := set[uint16]{}
	for key := range x.states.rows {
		ids.add(key.ID)
	}
	for key := range x.policies.rows {
		if key != xfrm.CatchAll {
			ids.add(key.ID)
		}
	}
	for key := range x.chosen.rows {
		ids.add(key.ID)
	}
	return ids
}

// served maps each ReqID to the ID of its rows.
func (x xfrmTables) served() map[uint32]uint16 {
	served := map[uint32]uint16{}
	for _, key := range x.policies.keys() {
		served[x.policies.rows[key].ReqID] = key.ID
	}
	for _, key := range x.states.keys() {
		served[x.states.rows[key].ReqID] = key.ID
	}
	return served
}

// servesAnother reports whether an ID has tunnels, and none is for this ReqID.
func (x xfrmTables) servesAnother(id uint16, reqID uint32) (another bool) {
	for _, key := range tunnelKeys(id) {
		in, hasIn := x.states.rows[key.State(xfrm.In)]
		out, hasOut := x.states.rows[key.State(xfrm.Out)]
		policy, hasPolicy := x.policies.rows[key]
		if in.ReqID == reqID || out.ReqID == reqID || policy.ReqID == reqID {
			return false
		}
		another = another || hasIn || hasOut || hasPolicy
	}
	return another
}

func (x xfrmTables) isChosen(key xfrm.PolicyKey) bool {
	return x.chosen.holds(datapath.NodeIDKey{ID: key.ID}, datapath.EncryptKey{Key: key.SPI})
}

func (x xfrmTables) sendsWith(spi uint8) bool {
	for _, row := range x.chosen.rows {
		if row.Key == spi {
			return true
		}
	}
	return false
}

// rebuilds reports whether a plan would create a state that has existed before.
func (x xfrmTables) rebuilds(p plan) bool {
	for spi, want := range p.tunnels {
		key := xfrm.PolicyKey{ID: p.id, SPI: spi}
		present, right := 0, 0
		for _, row := range want.rows(key) {
			if x.states.has(row.Key) {
				present++
			}
			if x.states.holds(row.Key, row.Value) {
				right++
			} else if p.peer.built[row.Key] == row.Value.Key {
				return true
			}
		}
		// Two wrong states are just those of an earlier epoch.
		if (x.policies.has(key) || x.isChosen(key)) && (present < 2 || right == 1) {
			return true
		}
	}
	return false
}

func (x xfrmTables) install(p plan) error {
	for _, key := range tunnelKeys(p.id) {
		want, wanted := p.tunnels[key.SPI]
		var err error
		if wanted {
			err = x.build(key, want, p.peer)
		} else {
			err = x.remove(key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x xfrmTables) build(key xfrm.PolicyKey, want tunnel, peer *peer) error {
	for _, row := range want.rows(key) {
		if !x.states.holds(row.Key, row.Value) {
			if err := x.withdraw(key); err != nil {
				return err
			}
			if err := x.states.put(row.Key, row.Value); err != nil {
				return err
			}
		}
		peer.built[row.Key] = row.Value.Key
	}
	return x.policies.put(key, xfrm.PolicyFor(want.out))
}

// withdraw stops sending through a tunnel.
func (x xfrmTables) withdraw(key xfrm.PolicyKey) error {
	if x.isChosen(key) {
		if err := x.chosen.delete(datapath.NodeIDKey{ID: key.ID}); err != nil {
			return err
		}
	}
	return x.policies.delete(key)
}

func (x xfrmTables) remove(key xfrm.PolicyKey) error {
	if err := x.withdraw(key); err != nil {
		return err
	}
	if err := x.states.delete(key.State(xfrm.Out)); err != nil {
		return err
	}
	return x.states.delete(key.State(xfrm.In))
}

// clear removes all of an ID's rows.
func (x xfrmTables) clear(id uint16) error {
	if err := x.chosen.delete(datapath.NodeIDKey{ID: id}); err != nil {
		return err
	}
	return x.install(plan{id: id})
}
