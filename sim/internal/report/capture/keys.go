package capture

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Preferences make Wireshark decrypt ESP. They belong beside its file esp_sa.
const Preferences = "esp.enable_encryption_decode: TRUE\nesp.enable_authentication_check: TRUE\n"

// selector is all by which Wireshark chooses a key.
type selector struct {
	src, dst netip.Addr
	spi      uint32
}

// Keyring holds the keys of a stretch of a capture. One may not do for all, since
// a node that reboots or is replaced has new keys under the same addresses and SPI.
type Keyring struct {
	// LastFrame ends the stretch. Frames count from 1.
	LastFrame int
	// Profile names the Wireshark profile of every stretch but the last.
	Profile string
	keys    map[selector]string
}

// Keyrings returns the keys that the run wrote, the last stretch first. It returns
// none for a run without IPsec.
func Keyrings(events []trace.Event, frames []trace.Frame) []Keyring {
	written := writtenKeys(events)
	if len(written) == 0 {
		return nil
	}
	rings := []Keyring{{len(frames), "", map[selector]string{}}}
	for i, f := range slices.Backward(frames) {
		s, key := findKey(written, f.Data)
		if key == "" {
			continue
		}
		if other := rings[len(rings)-1].keys[s]; other != "" && other != key {
			rings = append(rings, Keyring{i + 1, fmt.Sprint("until-frame-", i+1), map[selector]string{}})
		}
		rings[len(rings)-1].keys[s] = key
	}
	for s, keys := range written {
		if rings[0].keys[s] == "" {
			rings[0].keys[s] = keys[len(keys)-1]
		}
	}
	return rings
}

// writtenKeys reads the trace, because the tables have forgotten old keys.
func writtenKeys(events []trace.Event) map[selector][]string {
	written := map[selector][]string{}
	for i := range events {
		e := &events[i]
		if e.Type != trace.Put || e.Target != ref.Table("xfrm_states") {
			continue
		}
		columns := map[string]string{}
		for field := range strings.FieldsSeq(e.Detail) {
			name, value, _ := strings.Cut(field, "=")
			columns[name] = value
		}
		var s selector
		s.src, _ = netip.ParseAddr(columns["src"])
		s.dst, _ = netip.ParseAddr(columns["dst"])
		if _, err := fmt.Sscanf(e.Key, "id %d spi %d", new(int), &s.spi); err == nil && s.src.Is4() && s.dst.Is4() {
			written[s] = append(written[s], columns["key"])
		}
	}
	return written
}

// findKey returns the key that opens an ESP frame. Trying is the only sure way:
// the two ends may disagree, which is one of the bugs to be shown.
func findKey(written map[selector][]string, frame []byte) (s selector, key string) {
	ip, ok := gopacket.NewPacket(frame, layers.LayerTypeEthernet, gopacket.Lazy).NetworkLayer().(*layers.IPv4)
	var esp wire.ESP
	if !ok || ip.Protocol != layers.IPProtocolESP || esp.DecodeFromBytes(ip.Payload, gopacket.NilDecodeFeedback) != nil {
		return s, ""
	}
	s.src, _ = netip.AddrFromSlice(ip.SrcIP)
	s.dst, _ = netip.AddrFromSlice(ip.DstIP)
	s.spi = esp.SPI
	for _, key := range slices.Backward(written[s]) {
		material, _ := hex.DecodeString(key)
		if cipher, err := wire.NewESPKey(material); err == nil {
			if _, err := esp.Open(cipher); err == nil {
				return s, key
			}
		}
	}
	return s, ""
}

// String is the text of Wireshark's file esp_sa.
func (k Keyring) String() string {
	var lines []string
	for s, key := range k.keys {
		lines = append(lines, fmt.Sprintf(
			`"IPv4","%s","%s","0x%08x","AES-GCM with 16 octet ICV [RFC4106]","0x%s","NULL",""`+"\n", s.src, s.dst, s.spi, key))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
