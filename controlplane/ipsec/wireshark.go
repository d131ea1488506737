package ipsec

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/sim"
)

// selector is all by which Wireshark chooses a key.
type selector struct {
	src, dst netip.Addr
	spi      uint32
}

// writtenStates holds every state of a run, oldest first, since the tables forget old keys.
type writtenStates []writtenState

type writtenState struct {
	selector
	xfrm.State
}

func (w *writtenStates) add(key xfrm.StateKey, state xfrm.State) {
	*w = append(*w, writtenState{selector{state.Src, state.Dst, uint32(key.SPI)}, state})
}

// keyOf returns the key that opens an ESP frame, or "". Trying is the only sure way:
// the two ends may disagree, which is one of the bugs to be shown.
func (w *writtenStates) keyOf(frame []byte) (selector, string) {
	if s, esp := decodeESP(frame); esp != nil {
		for _, row := range slices.Backward(*w) {
			if cipher, err := row.ESPKey(); err == nil && row.selector == s {
				if _, err := esp.Open(cipher); err == nil {
					return s, row.Key
				}
			}
		}
	}
	return selector{}, ""
}

// wireshark gives the keys to a capture. One set may not do for all of it, since a node
// that reboots or is replaced has new keys under the same addresses and SPI. Each
// stretch of frames but the last therefore has a profile.
func wireshark(w sim.World, frames [][]byte) sim.Wireshark {
	written, out := sim.State[writtenStates](w), sim.Wireshark{Files: map[string]string{}, Comments: map[int]string{}}
	if len(*written) == 0 {
		return out
	}
	keys, profile := map[selector]string{}, ""
	for _, row := range *written {
		keys[row.selector] = row.Key
	}
	folders, used := map[string]map[selector]string{"": keys}, map[selector]bool{}
	for i, frame := range slices.Backward(frames) {
		if s, key := written.keyOf(frame); key != "" {
			if used[s] && keys[s] != key {
				keys, used, profile = map[selector]string{}, map[selector]bool{}, fmt.Sprint("until-frame-", i+1)
				folders["profiles/"+profile+"/"] = keys
			}
			keys[s], used[s] = key, true
		}
		if profile != "" {
			out.Comments[i] = "ESP keys: profile " + profile
		}
	}
	for folder, keys := range folders {
		out.Files[folder+"esp_sa"] = listKeys(keys)
		out.Files[folder+"preferences"] = "esp.enable_encryption_decode: TRUE\nesp.enable_authentication_check: TRUE\n"
	}
	return out
}

// listKeys returns the text of Wireshark's file esp_sa.
func listKeys(keys map[selector]string) string {
	var lines []string
	for s, key := range keys {
		lines = append(lines, fmt.Sprintf(
			`"IPv4","%s","%s","0x%08x","AES-GCM with 16 octet ICV [RFC4106]","0x%s","NULL",""`+"\n", s.src, s.dst, s.spi, key))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
