package hostfs

import (
	"encoding/binary"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// client plays the guest's kernel. The tests of package guest have the real one.
type client struct {
	t    *testing.T
	port net.Conn
}

func serve(t *testing.T, root string, hidden ...string) client {
	ours, theirs := net.Pipe()
	go func() {
		defer theirs.Close()
		_ = Serve(theirs, root, hidden)
	}()
	t.Cleanup(func() { _ = ours.Close() })
	return client{t, ours}
}

func (c client) ask(op opcode, id uint64, body []byte) ([]byte, unix.Errno) {
	in := inHeader{Opcode: op, NodeID: id}
	in.Len = uint32(binary.Size(in) + len(body))
	_, err := c.port.Write(append(encode(in), body...))
	require.NoError(c.t, err)
	reply, err := readMessage(c.port, make([]byte, maxMessage))
	require.NoError(c.t, err)
	var out outHeader
	size, err := binary.Decode(reply, byteOrder, &out)
	require.NoError(c.t, err)
	return reply[size:], unix.Errno(-out.Error)
}

// lookup returns 0 for a name that does not exist.
func (c client) lookup(folder uint64, name string) uint64 {
	entry, errno := c.ask(opLookup, folder, []byte(name+"\x00"))
	require.Zero(c.t, errno)
	return byteOrder.Uint64(entry)
}

func TestOnlyFilesFoldersAndLinksUnderTheRootAreShown(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(root+"/shown/inner", 0o755))
	require.NoError(t, os.Mkdir(root+"/hidden", 0o755))
	require.NoError(t, os.Symlink("shown", root+"/link"))
	require.NoError(t, unix.Mkfifo(root+"/fifo", 0o644))
	c := serve(t, root, root+"/hidden")

	assert.NotZero(t, c.lookup(c.lookup(rootID, "shown"), "inner"))
	for _, name := range []string{"hidden", "fifo", "absent", "..", "shown/inner"} {
		assert.Zero(t, c.lookup(rootID, name), name)
	}
	assert.Zero(t, c.lookup(c.lookup(rootID, "link"), "inner"), "the guest follows links, and the host does not")
}

func TestAFileThatChangesOnTheHostIsNotMixedWithItsFormerSelf(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte("first"), 0o644))
	c := serve(t, filepath.Dir(path))
	id, part := c.lookup(rootID, "file"), encode(readIn{Offset: 2, Size: 100})

	data, _ := c.ask(opRead, id, part)
	assert.Equal(t, "rst", string(data))

	require.NoError(t, os.WriteFile(path, []byte("second"), 0o644))
	_, errno := c.ask(opRead, id, part)
	assert.Equal(t, unix.ESTALE, errno)
}
