package features

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cilium/ebpf/btf"
)

// laterReasons are the drop reasons that Linux 6.2 to 6.6 added.
var laterReasons = []string{
	"DUP_FRAG", "FRAG_REASM_TIMEOUT", "FRAG_TOO_FAR", "IPV6_BAD_EXTHDR",
	"IPV6_NDISC_BAD_CODE", "IPV6_NDISC_BAD_OPTIONS", "IPV6_NDISC_FRAG", "IPV6_NDISC_HOP_LIMIT", "IPV6_NDISC_NS_OTHERHOST",
	"QUEUE_PURGE", "TCP_MINTTL", "TCP_OLD_SEQUENCE",
}

// IsLaterReason reports whether only a kernel with the feature DropReasons has a
// drop reason, which is named as KernelReasons names it.
func IsLaterReason(name string) bool { return slices.Contains(laterReasons, name) }

// KernelReasons returns the names of the running kernel's drop reasons, without
// their common prefix, by their numbers. Those vary between kernels.
func KernelReasons(types *btf.Cache) (map[uint32]string, error) {
	spec, err := types.Kernel()
	if err != nil {
		return nil, err
	}
	var enum *btf.Enum
	if err := spec.TypeByName("skb_drop_reason", &enum); err != nil {
		return nil, err
	}
	reasons := make(map[uint32]string, len(enum.Values))
	for _, v := range enum.Values {
		reasons[uint32(v.Value)] = strings.TrimPrefix(v.Name, "SKB_DROP_REASON_")
	}
	return reasons, nil
}

func tryDropReasons() error {
	reasons, err := KernelReasons(btf.NewCache())
	if err != nil {
		return err
	}
	known := slices.Collect(maps.Values(reasons))
	for _, name := range laterReasons {
		if !slices.Contains(known, name) {
			return fmt.Errorf("it has no %s", name)
		}
	}
	return nil
}
