package intercept

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const added, deleted, flushed = "added", "deleted", "flushed"

// These commands of Linux 6.3 delete an object if it exists. Package unix lacks them.
const (
	destroyTable = 26 + iota
	destroyChain
	destroyRule
	destroySet
	destroyElement
	destroyObject
	destroyFlowtable
)

// nftChange is what one message of a batch does.
type nftChange struct{ object, verb string }

var nftChanges = map[uint8]nftChange{
	unix.NFT_MSG_NEWTABLE: {"table", added}, unix.NFT_MSG_DELTABLE: {"table", deleted}, destroyTable: {"table", deleted},
	unix.NFT_MSG_NEWCHAIN: {"chain", added}, unix.NFT_MSG_DELCHAIN: {"chain", deleted}, destroyChain: {"chain", deleted},
	unix.NFT_MSG_NEWRULE: {"rule", added}, unix.NFT_MSG_DELRULE: {"rule", deleted}, destroyRule: {"rule", deleted},
	unix.NFT_MSG_NEWSET: {"set", added}, unix.NFT_MSG_DELSET: {"set", deleted}, destroySet: {"set", deleted},
	unix.NFT_MSG_NEWSETELEM: {"element", added}, unix.NFT_MSG_DELSETELEM: {"element", deleted}, destroyElement: {"element", deleted},
	unix.NFT_MSG_NEWOBJ: {"object", added}, unix.NFT_MSG_DELOBJ: {"object", deleted}, destroyObject: {"object", deleted},
	unix.NFT_MSG_NEWFLOWTABLE: {"flowtable", added}, unix.NFT_MSG_DELFLOWTABLE: {"flowtable", deleted}, destroyFlowtable: {"flowtable", deleted},
}

var nftFamilies = map[uint8]string{
	unix.NFPROTO_INET: "inet", unix.NFPROTO_IPV4: "ip", unix.NFPROTO_IPV6: "ip6",
	unix.NFPROTO_ARP: "arp", unix.NFPROTO_BRIDGE: "bridge", unix.NFPROTO_NETDEV: "netdev",
}

// nftTable reads as "ip nat". Every kind of object names its table in its first attribute.
func nftTable(m message) string {
	name := m.netfilterAttributes().attribute(unix.NFTA_TABLE_NAME).text()
	if name == "" {
		return ""
	}
	return words(nftFamilies[m.body.u8(0)], name)
}

// describeBatch is given the messages after the start of a batch. It returns the zero
// Operation for a batch that is empty, or that has no end, which is how nft --check has
// the kernel judge a batch and then undo it.
func describeBatch(batch []message) Operation {
	end := slices.IndexFunc(batch, func(m message) bool { return m.kind == unix.NFNL_MSG_BATCH_END })
	var tables, details []string
	var order []nftChange
	counts := map[nftChange]int{}
	for _, m := range batch[:max(end, 0)] {
		change, count := nftChangeOf(m)
		if count == 0 {
			continue
		}
		if counts[change] == 0 {
			order = append(order, change)
		}
		counts[change] += count
		tables = append(tables, cmp.Or(nftTable(m), "all"))
	}
	if len(order) == 0 {
		return Operation{}
	}
	for _, change := range order {
		object := change.object
		if counts[change] > 1 {
			object += "s"
		}
		details = append(details, fmt.Sprintf("%d %s %s", counts[change], object, change.verb))
	}
	slices.Sort(tables)
	return Operation{
		Table: Netfilter, Key: strings.Join(slices.Compact(tables), ", "), Detail: strings.Join(details, ", "),
		Delete: !slices.ContainsFunc(order, func(c nftChange) bool { return c.verb == added }),
	}
}

func nftChangeOf(m message) (change nftChange, count int) {
	change, ok := nftChanges[m.command()]
	has := func(kind uint16) bool { return m.netfilterAttributes().attribute(kind) != nil }
	switch {
	case !ok || m.subsystem() != unix.NFNL_SUBSYS_NFTABLES:
		return change, 0
	case change == nftChange{"table", deleted} && !has(unix.NFTA_TABLE_NAME):
		return nftChange{"ruleset", flushed}, 1
	case change == nftChange{"rule", deleted} && !has(unix.NFTA_RULE_CHAIN):
		return nftChange{"table", flushed}, 1
	case change == nftChange{"rule", deleted} && !has(unix.NFTA_RULE_HANDLE) && !has(unix.NFTA_RULE_ID):
		return nftChange{"chain", flushed}, 1
	case change.object != "element":
		return change, 1
	case !has(unix.NFTA_SET_ELEM_LIST_ELEMENTS):
		return nftChange{"set", flushed}, 1
	}
	for range m.netfilterAttributes().attribute(unix.NFTA_SET_ELEM_LIST_ELEMENTS).attributes() {
		count++
	}
	return change, count
}
