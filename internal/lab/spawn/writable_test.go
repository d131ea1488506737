package spawn

import (
	"cmp"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
)

func TestAnOverlayShowsWhatIsMountedBelowIt(t *testing.T) {
	testenv.Privileged(t)
	f, err := NewIsland(t.Context())
	require.NoError(t, err)
	defer f.Close()
	require.NoError(t, onSpareThread(func() error {
		if err := f.enter(); err != nil {
			return err
		}
		return cmp.Or(os.MkdirAll("/run/etc/tools", 0o755), mount("tmpfs", "/run/etc/tools"),
			writeFiles(map[string][]byte{"/run/etc/tools/tool": []byte("tool\n"), "/run/etc/hosts": nil, "/run/hosts": []byte("hosts\n")}),
			bindPath("/run/hosts", "/run/etc/hosts"), overlay("/run/etc", []string{"/run", "/run/etc/tools", "/run/etc/hosts"}))
	}))
	result, err := f.Run(Command{Path: "/bin/sh", Dir: "/", Timeout: time.Minute, Args: []string{"sh", "-c",
		"echo more >>/run/etc/hosts; cat /run/etc/tools/tool /run/etc/hosts /run/hosts"}})
	require.NoError(t, err)
	require.Equal(t, "tool\nhosts\nmore\nhosts\n", string(result.Stdout))
}
