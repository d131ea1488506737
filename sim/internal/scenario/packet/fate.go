package packet

import (
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/kernel"
)

// ReasonCovers reports whether a packet's reason is the one wanted. bpf/PROGRAM covers each bpf/PROGRAM/REASON.
func ReasonCovers(want, got string) bool {
	return want == got || strings.HasPrefix(want, "bpf/") && strings.HasPrefix(got, want+"/")
}

// DescribeLoss tells the fate of a packet that was not delivered.
func DescribeLoss(f *kernel.Fate) string {
	switch {
	case f.Reason == "":
		return "no fate"
	case f.Kept:
		return "kept at " + f.Place + ": " + f.Reason
	case f.ICMP != nil:
		return fmt.Sprintf("dropped at %s: %s, with ICMP type %d code %d", f.Place, f.Reason, f.ICMP.Type, f.ICMP.Code)
	}
	return "dropped at " + f.Place + ": " + f.Reason
}
