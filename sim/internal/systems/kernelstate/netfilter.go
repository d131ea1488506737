package kernelstate

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/systems/inventory"
)

const netfilter seam.TableName[netfilterKey, netfilterValue] = "netfilter"

type netfilterKey struct {
	Family string         `yaml:"family" enum:"ip|ip6|inet|arp|bridge|netdev"`
	Table  string         `yaml:"table"`
	Kind   inventory.Kind `yaml:"kind" enum:"table|chain|rule|set|element|object"`
	Chain  string         `yaml:"chain" help:"The chain that the row is, or is a rule of."`
	Set    string         `yaml:"set" help:"The set, map or other object that the row is, or is an element of."`
	Text   string         `yaml:"text" help:"As iptables-save or nft prints it. A pattern may give any run of its words."`

	entry inventory.Entry
	// position is the row's place in its listing, which keeps the rules of a chain in their order.
	position int
}

func (k netfilterKey) Compare(o netfilterKey) int {
	return cmp.Or(strings.Compare(k.Family, o.Family), strings.Compare(k.Table, o.Table), strings.Compare(k.Set, o.Set),
		strings.Compare(k.Chain, o.Chain), cmp.Compare(k.position, o.position))
}

func (k netfilterKey) String() string {
	place := strings.TrimSpace(k.Family + " " + k.Table + " " + k.Chain + k.Set)
	if k.Kind == inventory.Rule || k.Kind == inventory.Element {
		return place + ": " + k.Text
	}
	return place
}

// MatchColumn takes a part of the text, unless that cuts a word, a name or an address in two.
func (k netfilterKey) MatchColumn(name string, want *yamldoc.Value) (own, matches bool, err error) {
	if name != "text" || want.Text == "" {
		return false, false, nil
	}
	if !strings.Contains(k.Text, want.Text) {
		return true, false, nil
	}
	matches, err = regexp.MatchString(`(^|[^\w.-])`+regexp.QuoteMeta(want.Text)+`($|[^\w.-])`, k.Text)
	return true, matches, err
}

// network is a prefix that is written as an address if it has only one.
type network struct{ prefix netip.Prefix }

func (n network) String() string {
	if n.prefix.IsSingleIP() {
		return n.prefix.Addr().String()
	}
	return n.prefix.String()
}

func (n network) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

func (n *network) UnmarshalText(text []byte) (err error) {
	if addr, err := netip.ParseAddr(string(text)); err == nil {
		n.prefix = inventory.Host(addr)
		return nil
	}
	if n.prefix, err = netip.ParsePrefix(string(text)); err != nil {
		return fmt.Errorf("%q is neither an address nor a prefix", text)
	}
	return nil
}

type netfilterValue struct {
	Names []network `yaml:"names" help:"The addresses and prefixes in the text. A pattern may give some of them."`
}

func (v netfilterValue) MatchColumn(name string, want *yamldoc.Value) (own, matches bool, err error) {
	if name != "names" || len(want.Items) == 0 {
		return false, false, nil
	}
	for _, item := range want.Items {
		if !slices.ContainsFunc(v.Names, func(n network) bool { return n.String() == item.Text }) {
			return true, false, nil
		}
	}
	return true, true, nil
}

var errPutRule = errors.New("its rows can only be deleted; to add one, exec iptables or nft")

func (netfilterValue) CheckRow(netfilterKey) error { return errPutRule }

type netfilterTable struct{ *host }

func (t netfilterTable) firewall() inventory.Firewall {
	return inventory.Firewall{Machine: t.machine, Files: t.files}
}

func (t netfilterTable) List() (rows []seam.Row[netfilterKey, netfilterValue], err error) {
	entries, err := t.firewall().List()
	for i, e := range entries {
		key := netfilterKey{Family: e.Family, Table: e.Table, Kind: e.Kind, Set: e.Name, Text: e.Text, entry: e, position: i}
		if e.Kind == inventory.Chain || e.Kind == inventory.Rule {
			key.Chain, key.Set = e.Name, ""
		}
		var value netfilterValue
		for _, prefix := range inventory.PrefixesIn(e.Uncommented()) {
			value.Names = append(value.Names, network{prefix})
		}
		rows = append(rows, seam.Row[netfilterKey, netfilterValue]{Key: key, Value: value})
	}
	return rows, err
}

func (netfilterTable) Put(netfilterKey, netfilterValue) error { return errPutRule }

func (t netfilterTable) Delete(key netfilterKey) error { return t.firewall().Delete(key.entry) }
