package inventory

import (
	"net"
	"net/netip"
	"regexp"
)

// addressLike matches more than addresses, so a match must be parsed.
var addressLike = regexp.MustCompile(`(?:\d+\.){3}\d+(?:/\d+)?|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*(?:/\d+)?`)

// PrefixesIn returns the networks in a text, and its single addresses as prefixes.
func PrefixesIn(text string) (prefixes []netip.Prefix) {
	for _, match := range addressLike.FindAllString(text, -1) {
		if prefix, err := netip.ParsePrefix(match); err == nil {
			prefixes = append(prefixes, prefix)
		} else if addr, err := netip.ParseAddr(match); err == nil {
			prefixes = append(prefixes, Host(addr))
		}
	}
	return prefixes
}

// AddressesIn returns the single addresses in a text, and not its networks.
func AddressesIn(text string) (addrs []netip.Addr) {
	for _, prefix := range PrefixesIn(text) {
		if prefix.IsSingleIP() {
			addrs = append(addrs, prefix.Addr())
		}
	}
	return addrs
}

// MACSize is the length of an Ethernet address.
const MACSize = 6

// MACsIn returns the Ethernet addresses in a text.
func MACsIn(text string) (macs []net.HardwareAddr) {
	for _, match := range addressLike.FindAllString(text, -1) {
		if mac, err := net.ParseMAC(match); err == nil && len(mac) == MACSize {
			macs = append(macs, mac)
		}
	}
	return macs
}
