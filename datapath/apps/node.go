// Package apps, which is not part of the API, keeps users' BPF programs in a
// machine's kernel, as two tables: what is loaded, and where it is attached. All
// of it is pinned.
package apps

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// PinFolder is the folder under the machine's PinDir that holds applications.
const PinFolder = "apps"

// Observer is told what the kernel made of each Put.
type Observer interface {
	Loaded(key LoadKey, load Load, err error)
	Attached(key AttachmentKey, err error)
	// Lost follows the removal of a row whose attachment an outside program took away.
	Lost(key AttachmentKey)
}

// Node is the applications of one machine. Get it with kernel.Load(m, apps.Open).
// It makes no system call until something is loaded.
type Node struct {
	machine  kernel.Machine
	datapath *datapath.Node
	dir      string
	observer Observer

	loads       map[LoadKey]*load
	attachments map[AttachmentKey]*attachment
	hooks       map[hookKey]hook
	// witness holds the serial of the load that last dropped a packet.
	witness *ebpf.Map
	// types holds the kernel's BTF, once a program has needed it.
	types *btf.Cache
	// serial numbers loads and pins.
	serial uint32
	// programsSeen is the machine's count of outside programs when dropLost last looked.
	programsSeen int64
}

var _ interface {
	kernel.Resident
	kernel.Explainer
} = (*Node)(nil)

// Open returns a machine's applications, which are none.
func Open(m kernel.Machine) (*Node, error) {
	below, err := kernel.Load(m, datapath.Load)
	if err != nil {
		return nil, err
	}
	return &Node{
		machine: m, datapath: below, types: btf.NewCache(),
		loads: map[LoadKey]*load{}, attachments: map[AttachmentKey]*attachment{}, hooks: map[hookKey]hook{},
	}, nil
}

// Use sets the folder against which paths are resolved, and the observer, until Reset.
func (n *Node) Use(dir string, observer Observer) { n.dir, n.observer = dir, observer }

func (n *Node) Programs() seam.Table[LoadKey, Load]                { return loadTable{n} }
func (n *Node) Attachments() seam.Table[AttachmentKey, Attachment] { return attachmentTable{n} }

func (n *Node) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(n.dir, path)
}

// Relink detaches from a pod whose link has gone, since its namespace and
// interface may serve another pod.
func (n *Node) Relink(link string) error {
	if _, exists := n.machine.Interface(link); exists {
		return nil
	}
	return n.detachAll(func(a *attachment) bool { return a.key.Sandbox == link })
}

// Reset detaches and unloads everything.
func (n *Node) Reset() error {
	n.Use("", nil)
	err := n.detachAll(func(*attachment) bool { return true })
	for key := range n.loads {
		err = errors.Join(err, n.unload(key))
	}
	if err != nil {
		return fmt.Errorf("reset the applications: %w", err)
	}
	return nil
}

// Close is Reset, since what is pinned would run on until the kernel tears the machine down.
func (n *Node) Close() error { return errors.Join(n.Reset(), n.witness.Close()) }

// pins is a folder of pinned objects that come and go together.
type pins struct {
	dir   string
	names []string
}

func (n *Node) pinRoot() string { return filepath.Join(n.machine.PinDir(), PinFolder) }

func (n *Node) newPins(kind string) pins {
	n.serial++
	return pins{dir: filepath.Join(n.pinRoot(), kind+"-"+strconv.FormatUint(uint64(n.serial), 10))}
}

func (p *pins) add(name string, object interface{ Pin(string) error }) error {
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return fmt.Errorf("pin %s: %w", name, withoutPath(err))
	}
	if err := object.Pin(filepath.Join(p.dir, name)); err != nil {
		return fmt.Errorf("pin %s: %w", name, err)
	}
	p.names = append(p.names, name)
	return nil
}

func (p *pins) remove() error {
	p.names = nil
	return os.RemoveAll(p.dir)
}

// withoutPath keeps the machine's own paths out of a status, and so of the trace.
func withoutPath(err error) error {
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		return failed.Err
	}
	return err
}

func sortedKeys[K seam.Key[K], V any](m map[K]V) []K {
	return slices.SortedFunc(maps.Keys(m), K.Compare)
}
