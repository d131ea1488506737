package apps

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/cilium/ebpf"
)

// Audit asks the kernel whether each hook runs what Attachments says, in order.
// It returns the first row of a hook that does not.
func (n *Node) Audit() (AttachmentKey, error) {
	if len(n.attachments) == 0 {
		return AttachmentKey{}, nil
	}
	done := map[hookKey]bool{}
	for _, key := range sortedKeys(n.attachments) {
		if at := n.attachments[key].hook; !done[at] {
			done[at] = true
			if err := n.hooks[at].audit(n.members(at, nil)); err != nil {
				return key, err
			}
		}
	}
	return AttachmentKey{}, nil
}

func compare(running []ebpf.ProgramID, members []*attachment) error {
	if len(running) != len(members) {
		return fmt.Errorf("the kernel runs %d programs there, not %d", len(running), len(members))
	}
	for i, a := range members {
		id, err := programID(a.program)
		if err != nil {
			return err
		}
		if id != running[i] {
			return fmt.Errorf("the kernel runs another program than %s in place %d", a.key, i+1)
		}
	}
	return nil
}

func compareLinks(links []*pinnedLink, members []*attachment) (err error) {
	running := make([]ebpf.ProgramID, len(links))
	for i, l := range links {
		if running[i], err = l.program(); err != nil {
			return err
		}
	}
	return compare(running, members)
}

// AuditPins fails unless the pins are just those of the rows.
func (n *Node) AuditPins() error {
	if n.serial == 0 {
		return nil
	}
	var owners []*pins
	for _, l := range n.loads {
		owners = append(owners, &l.pins)
	}
	for _, h := range n.hooks {
		owners = append(owners, h.pinned()...)
	}
	root := n.pinRoot()
	missing := map[string]bool{}
	for _, p := range owners {
		missing[p.dir] = true
		for _, name := range p.names {
			missing[filepath.Join(p.dir, name)] = true
		}
	}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && path != root && !missing[path] {
			return fmt.Errorf("the pin %s belongs to no row", path[len(root)+1:])
		}
		delete(missing, path)
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(missing) > 0 {
		return fmt.Errorf("the pin %s is gone", slices.Min(slices.Collect(maps.Keys(missing)))[len(root)+1:])
	}
	return nil
}
