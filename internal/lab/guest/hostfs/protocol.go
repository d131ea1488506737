package hostfs

import "encoding/binary"

// This file has the part of the kernel's FUSE protocol that reading needs, under
// the names of include/uapi/linux/fuse.h.

var byteOrder = binary.NativeEndian

const (
	majorVersion, minorVersion = 7, 31
	rootID                     = 1
)

type opcode uint32

const (
	opLookup      opcode = 1
	opForget      opcode = 2
	opGetattr     opcode = 3
	opReadlink    opcode = 5
	opRead        opcode = 15
	opStatfs      opcode = 17
	opInit        opcode = 26
	opReaddir     opcode = 28
	opInterrupt   opcode = 36
	opBatchForget opcode = 42
)

// The flags of initOut.
const (
	asyncRead     = 1 << 0
	cacheSymlinks = 1 << 23
)

// A request and a reply both begin with their whole length, in four bytes.
const (
	lengthSize = 4
	// maxMessage leaves room for the 128 KiB that the kernel reads at once.
	maxMessage = 256 << 10
)

type inHeader struct {
	Len            uint32
	Opcode         opcode
	Unique, NodeID uint64
	_              [4]uint32
}

type outHeader struct {
	Len    uint32
	Error  int32
	Unique uint64
}

type initOut struct {
	Major, Minor, MaxReadahead, Flags uint32
	_                                 [12]uint32
}

type attr struct {
	Ino, Size, Blocks, Atime, Mtime, Ctime uint64
	AtimeNsec, MtimeNsec, CtimeNsec        uint32
	Mode, Nlink, UID, GID                  uint32
	_                                      [3]uint32
}

// entryOut with no NodeID says that the name does not exist.
type entryOut struct {
	NodeID, Generation, EntryValid, AttrValid uint64
	_                                         [2]uint32
	Attr                                      attr
}

type attrOut struct {
	AttrValid uint64
	_         [2]uint32
	Attr      attr
}

// readIn is the start of a request for a part of a file or of a folder.
type readIn struct {
	Handle, Offset uint64
	Size           uint32
}

// dirent comes before a name, which is padded to eight bytes. Off is the offset
// of the entry that follows.
type dirent struct {
	Ino, Off      uint64
	NameLen, Type uint32
}

type kstatfs struct {
	_              [5]uint64
	Bsize, NameLen uint32
	_              [8]uint32
}
