package apps

import (
	"fmt"
	"slices"
	"strings"
)

// Pass is the verdict of a program that has no objection: XDP_PASS, or TC_ACT_UNSPEC.
const Pass = "pass"

// The verdicts, each at its bit in a mask of bpf/apps/dispatcher or bpf/apps/chain.
var (
	xdpVerdicts = []string{"aborted", "drop", Pass, "tx", "redirect"}
	tcVerdicts  = []string{Pass, "ok", "reclassify", "drop", "pipe", "stolen", "queued", "repeat", "redirect", "trap"}
)

const (
	xdpDrop     = 1
	xdpRedirect = 4
	tcShot      = 2
)

// ProceedMask has a bit for each verdict. With none, it has that of Pass.
func ProceedMask(t Type, verdicts []string) (mask uint32, err error) {
	known := tcVerdicts
	if t == XDP {
		known = xdpVerdicts
	}
	if len(verdicts) == 0 {
		verdicts = []string{Pass}
	}
	for _, verdict := range verdicts {
		bit := slices.Index(known, verdict)
		if bit < 0 {
			return 0, fmt.Errorf("proceedOn: %s has no verdict %q: want %s", t, verdict, strings.Join(known, ", "))
		}
		mask |= 1 << bit
	}
	return mask, nil
}
