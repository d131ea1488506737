package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
)

var (
	markText = regexp.MustCompile(`node ID (\d+)(?:, key (\d+))?`)
	espText  = regexp.MustCompile(`esp spi (\d+)`)
)

// xfrmRows stands in for the kernel's XFRM, which reports no rows: the packet's
// mark and SPI say which state it needed.
func xfrmRows(fate *kernel.Fate) []Ref {
	// A block means that no policy was found, and the rows before say why.
	if fate == nil || !strings.HasPrefix(fate.Reason, "Xfrm") || fate.Reason == "XfrmOutPolBlock" ||
		slices.ContainsFunc(fate.Path, func(h kernel.Hop) bool { return h.Dropped != "" }) {
		return nil
	}
	state := Ref{Node: strings.TrimPrefix(fate.Place, "node/"), Target: ref.Table("xfrm_states")}
	var spi []string
	for _, hop := range fate.Path {
		if hop.Frame != nil {
			spi = espText.FindStringSubmatch(packet.Describe(hop.Frame))
		}
		switch mark := markText.FindStringSubmatch(hop.Detail); {
		case mark == nil || hop.Place != fate.Place:
		case mark[2] != "":
			state.Key = fmt.Sprintf("id %s spi %s out", mark[1], mark[2])
		case spi != nil:
			state.Key = fmt.Sprintf("id %s spi %s in", mark[1], spi[1])
		}
	}
	return []Ref{state}
}
