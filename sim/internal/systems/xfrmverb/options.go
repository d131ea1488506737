package xfrmverb

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"

	"github.com/netchurn/netchurn/controlplane/ipsec"
	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/sim"
)

// options are those of the verb, in the order in which they take effect.
type options struct {
	Clear    bool     `yaml:"clear" help:"Deletes all of the node's states and policies."`
	States   []state  `yaml:"states" help:"ESP states with AES-GCM, to add."`
	Policies []policy `yaml:"policies" help:"Policies to add. One replaces any with its direction and addresses."`
}

// ends are the addresses of a state, or of the state that a policy asks for.
type ends struct {
	Src    sim.Address `yaml:"src"`
	Dst    sim.Address `yaml:"dst"`
	Family int         `yaml:"family" help:"That of addresses given by name: 4, unless the other is an IPv6 address; or 6."`
}

// association is what a policy asks of a state.
type association struct {
	ends
	Mode  string `yaml:"mode" enum:"tunnel|transport" help:"tunnel if not given."`
	ReqID uint32 `yaml:"reqid"`
}

func (a association) isTransport() bool { return a.Mode == "transport" }

type state struct {
	association
	SPI uint32 `yaml:"spi,required" min:"1"`
	Key []byte `yaml:"key,required" help:"An AES key and then 4 bytes of salt, in hex."`
	ESN bool   `yaml:"esn" help:"Extended sequence numbers."`
	Seq uint64 `yaml:"seq" help:"The last sequence number that it has sent or accepted."`
}

type policy struct {
	Dir string `yaml:"dir,required" enum:"in|out|fwd"`
	// The addresses may be CIDRs as well.
	ends
	Priority uint16       `yaml:"priority" help:"The lowest number wins."`
	Action   string       `yaml:"action" enum:"allow|block" help:"allow if not given."`
	ESP      *association `yaml:"esp" help:"The state that packets must use. Without it, they go in the clear."`
}

func (o *options) Validate(settings sim.Settings) error {
	if ipsec.Encrypted(settings) {
		return errors.New("the agents of ipsec: true own the nodes' XFRM state: tamper with xfrm_states or xfrm_policies instead")
	}
	if !o.Clear && len(o.States)+len(o.Policies) == 0 {
		return errors.New("xfrm needs states, policies or clear")
	}
	for i, s := range o.States {
		if err := s.validate(); err != nil {
			return fmt.Errorf("state %d: %w", i+1, err)
		}
	}
	for i, p := range o.Policies {
		if err := p.validate(); err != nil {
			return fmt.Errorf("policy %d: %w", i+1, err)
		}
	}
	return nil
}

func (s state) validate() error {
	if s.Seq > math.MaxUint32 && !s.ESN {
		return fmt.Errorf("seq %d needs more than 32 bits, and so esn: true", s.Seq)
	}
	_, err := wire.NewESPKey(s.Key)
	return cmp.Or(err, s.validateHosts())
}

func (p policy) validate() error {
	switch {
	case p.ESP == nil:
	case p.Action == "block":
		return errors.New("a policy that blocks takes no esp")
	case !p.ESP.isTransport():
		if err := p.ESP.validateHosts(); err != nil {
			return fmt.Errorf("esp: %w", err)
		}
	case p.ESP.ends != ends{}:
		return errors.New("esp: transport mode uses the packet's own addresses")
	}
	return p.ends.validate()
}

// validateHosts wants two single addresses.
func (e ends) validateHosts() error {
	for _, a := range []sim.Address{e.Src, e.Dst} {
		if prefix, ok := literal(a); a == "" || ok && !prefix.IsSingleIP() {
			return errors.New("src and dst must each be one address")
		}
	}
	return e.validate()
}

func (e ends) validate() error {
	if e.Family != 0 && e.Family != 4 && e.Family != 6 {
		return fmt.Errorf("family is 4 or 6, not %d", e.Family)
	}
	for _, a := range []sim.Address{e.Src, e.Dst} {
		if prefix, ok := literal(a); ok && prefix.Addr().Is6() != (e.family() == 6) {
			return fmt.Errorf("%s is not of IPv%d", a, e.family())
		}
	}
	return nil
}

// literal reads a CIDR, or an address as the CIDR of itself.
func literal(a sim.Address) (_ netip.Prefix, ok bool) {
	if addr, err := netip.ParseAddr(string(a)); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(string(a))
	return prefix.Masked(), err == nil
}

func (e ends) family() int {
	if e.Family == 0 && strings.Contains(string(e.Src+e.Dst), ":") {
		return 6
	}
	return cmp.Or(e.Family, 4)
}

// resolve takes an address that is not given for all of the family.
func (e ends) resolve(w sim.World) (src, dst netip.Prefix, err error) {
	one := func(a sim.Address) netip.Prefix {
		if a == "" {
			a = map[int]sim.Address{4: "0.0.0.0/0", 6: "::/0"}[e.family()]
		}
		if prefix, ok := literal(a); ok {
			return prefix
		}
		addr, unresolved := w.Resolve(a, e.family())
		err = cmp.Or(err, unresolved)
		return netip.PrefixFrom(addr, addr.BitLen())
	}
	src, dst = one(e.Src), one(e.Dst)
	return src, dst, err
}

// NamedAddresses returns the addresses that are given by name.
func (o *options) NamedAddresses() (named []sim.Address) {
	add := func(e ends) {
		for _, a := range []sim.Address{e.Src, e.Dst} {
			if _, ok := literal(a); !ok && a != "" {
				named = append(named, a)
			}
		}
	}
	for _, s := range o.States {
		add(s.ends)
	}
	for _, p := range o.Policies {
		if add(p.ends); p.ESP != nil {
			add(p.ESP.ends)
		}
	}
	return named
}

// NeededFeatures has ESP for a state. Every kernel has policies.
func (o *options) NeededFeatures() []string {
	if len(o.States) == 0 {
		return nil
	}
	return []string{"esp"}
}
