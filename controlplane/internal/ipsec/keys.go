package ipsec

import (
	"cmp"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/seam"
)

const aesKeyLen = 16

// keyring is the generations that should have states, oldest first.
type keyring struct {
	uid         string
	generations []Generation
}

func keyringOf(key *seam.Object) keyring {
	ring := keyring{uid: uidOf(key)}
	for _, g := range seam.Status[KeyStatus](key).Generations {
		if !g.Retired {
			ring.generations = append(ring.generations, g)
		}
	}
	return ring
}

func (k keyring) numbers() []int64 {
	numbers := make([]int64, len(k.generations))
	for i, g := range k.generations {
		numbers[i] = g.Number
	}
	return numbers
}

// end is one end of a tunnel.
type end struct {
	uid   string
	epoch int64
	ip    netip.Addr
}

// derivation is all that a tunnel follows from.
type derivation struct {
	keyUID      string
	generation  Generation
	here, there end
}

func (d derivation) tunnel() (tunnel, error) {
	in, inErr := d.state(d.there, d.here)
	out, outErr := d.state(d.here, d.there)
	return tunnel{in, out}, cmp.Or(inErr, outErr)
}

// state derives one direction. Both ends come to the same key.
func (d derivation) state(from, to end) (xfrm.State, error) {
	info := fmt.Sprintf("generation %d from %q epoch %d to %q epoch %d", d.generation.Number, from.uid, from.epoch, to.uid, to.epoch)
	material, err := hkdf.Key(sha256.New, []byte(d.generation.Secret), []byte(d.keyUID), info, aesKeyLen+wire.ESPSaltLen)
	if err != nil {
		return xfrm.State{}, fmt.Errorf("derive a key: %w", err)
	}
	return xfrm.State{Src: from.ip, Dst: to.ip, ReqID: ReqID(d.there.uid), Key: hex.EncodeToString(material)}, nil
}
