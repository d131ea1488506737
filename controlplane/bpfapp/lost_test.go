package bpfapp_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/cilium/ebpf/link"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath/apps"
)

func TestADetachedLinkIsRestored(t *testing.T) {
	for _, kind := range []apps.Type{apps.XDP, apps.TCX} {
		t.Run(string(kind), func(t *testing.T) {
			l := start(t)
			l.Do(createFilter("guard", 53, onWeb(kind, 1)))
			// This does what the command bpftool link detach does.
			detach := func() {
				host := l.Machine("a").Host
				pins, err := filepath.Glob(filepath.Join(host.PinDir(), apps.PinFolder, "link-*", "link"))
				require.NoError(t, err)
				for _, pin := range pins {
					pinned, err := link.LoadPinnedLink(pin, nil)
					require.NoError(t, err)
					// The links of a dispatcher's slots cannot be detached.
					if err := pinned.Detach(); !errors.Is(err, link.ErrNotSupported) && !errors.Is(err, unix.EOPNOTSUPP) {
						require.NoError(t, err)
					}
					require.NoError(t, pinned.Close())
				}
				host.ProgramRan()
			}
			detach()
			l.Do("check: node/a, table: attachments, rows: []", "send: pod/client, to: pod/web, port: 53", "advance: 5m", expectDrop(53, "guard"))
			detach()
			l.Do("delete: bpfapp/guard", "check: bpfapp/guard, exists: false")
			l.Finish()
		})
	}
}
