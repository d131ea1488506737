// Package hostfs shows a folder of the host in a guest, read-only. The guest's
// kernel speaks FUSE, Mount passes that over a port, and Serve answers it.
package hostfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"syscall"

	"golang.org/x/sys/unix"
)

// forever is a time in seconds for which the kernel may cache an answer. So a
// file crosses the port once, however often the guest uses it.
const forever = math.MaxInt32

// Serve answers requests for the files under root, until the port fails. It leaves
// out the hidden paths, and whatever this process may not read.
func Serve(port io.ReadWriter, root string, hidden []string) error {
	files, err := newTree(root, hidden)
	if err != nil {
		return err
	}
	buffer := make([]byte, maxMessage)
	for {
		request, err := readMessage(port, buffer)
		if err != nil {
			return err
		}
		var in inHeader
		headerSize, err := binary.Decode(request, byteOrder, &in)
		if err != nil {
			return fmt.Errorf("read a request: %w", err)
		}
		if in.Opcode == opForget || in.Opcode == opBatchForget || in.Opcode == opInterrupt {
			continue // These take no reply.
		}
		body, err := files.answer(in, request[headerSize:])
		out := outHeader{Unique: in.Unique}
		if err != nil {
			errno := unix.EIO
			errors.As(err, &errno)
			body, out.Error = nil, -int32(errno)
		}
		out.Len = uint32(binary.Size(out) + len(body))
		if _, err := port.Write(append(encode(out), body...)); err != nil {
			return err
		}
	}
}

// readMessage returns the next request or reply, in buffer.
func readMessage(port io.Reader, buffer []byte) ([]byte, error) {
	if _, err := io.ReadFull(port, buffer[:lengthSize]); err != nil {
		return nil, err
	}
	size := byteOrder.Uint32(buffer)
	if size < lengthSize || size > maxMessage {
		return nil, fmt.Errorf("a message claims to have %d bytes", size)
	}
	_, err := io.ReadFull(port, buffer[lengthSize:size])
	return buffer[:size], err
}

func encode(fixedSize any) []byte {
	data, _ := binary.Append(nil, byteOrder, fixedSize) // Only a type of varying size fails.
	return data
}

// answer refuses to open files as it refuses to change them. The kernel then reads
// without opening, and the host holds no descriptor for the guest.
func (t *tree) answer(in inHeader, body []byte) ([]byte, error) {
	if in.Opcode == opInit {
		return encode(initOut{Major: majorVersion, Minor: minorVersion, MaxReadahead: maxMessage, Flags: asyncRead | cacheSymlinks}), nil
	}
	n, ok := t.byID[in.NodeID]
	if !ok {
		return nil, unix.ESTALE
	}
	switch in.Opcode {
	case opLookup:
		entry := entryOut{EntryValid: forever, AttrValid: forever}
		if child := t.lookup(n, unix.ByteSliceToString(body)); child != nil {
			entry.NodeID, entry.Attr = child.id, child.attr()
		}
		return encode(entry), nil
	case opGetattr:
		return encode(attrOut{AttrValid: forever, Attr: n.attr()}), nil
	case opReadlink:
		return n.readLink()
	case opStatfs:
		return encode(kstatfs{Bsize: 4096, NameLen: unix.NAME_MAX}), nil
	case opRead, opReaddir:
		var part readIn
		if _, err := binary.Decode(body, byteOrder, &part); err != nil || part.Size > maxMessage {
			return nil, unix.EINVAL
		}
		if in.Opcode == opRead {
			return n.read(int64(part.Offset), int(part.Size))
		}
		return listing(t.children(n), part), nil
	}
	return nil, unix.ENOSYS
}

func (n *node) attr() attr {
	s := n.info.Sys().(*syscall.Stat_t)
	return attr{
		// The host's own inode numbers repeat from one of its file systems to the next.
		Ino: n.id, Size: uint64(s.Size), Blocks: uint64(s.Blocks), Mode: s.Mode, Nlink: 1, UID: s.Uid, GID: s.Gid,
		Atime: uint64(s.Atim.Sec), Mtime: uint64(s.Mtim.Sec), Ctime: uint64(s.Ctim.Sec),
		AtimeNsec: uint32(s.Atim.Nsec), MtimeNsec: uint32(s.Mtim.Nsec), CtimeNsec: uint32(s.Ctim.Nsec),
	}
}

// listing has as many entries as fit. An offset counts entries.
func listing(children []*node, part readIn) (entries []byte) {
	const typeShift = 12
	for i := part.Offset; i < uint64(len(children)); i++ {
		child, name := children[i], children[i].info.Name()
		entry := append(encode(dirent{Ino: child.id, Off: i + 1, NameLen: uint32(len(name)), Type: child.attr().Mode >> typeShift}), name...)
		entry = append(entry, make([]byte, -len(entry)&7)...)
		if len(entries)+len(entry) > int(part.Size) {
			break
		}
		entries = append(entries, entry...)
	}
	return entries
}
