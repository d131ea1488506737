package apps

import (
	"fmt"
	"slices"
)

// programCounter is a kernel.Machine on which outside programs may run.
type programCounter interface {
	// ProgramsRun rises with each one.
	ProgramsRun() int64
}

// dropLost removes the rows of attachments that an outside program has taken out
// of the kernel, with what is left of their hooks. The agent then finds them missing.
//
// If none has run, a difference from the kernel is this package's fault, and is
// left for Audit to report.
func (n *Node) dropLost() error {
	counter, ok := n.machine.(programCounter)
	if !ok || counter.ProgramsRun() == n.programsSeen {
		return nil
	}
	var lost []*attachment
	for key, h := range n.hooks {
		lost = append(lost, lostOf(h, n.members(key, nil))...)
	}
	if err := n.detachAll(func(a *attachment) bool { return slices.Contains(lost, a) }); err != nil {
		return fmt.Errorf("remove what is left of a lost attachment: %w", err)
	}
	n.programsSeen = counter.ProgramsRun()
	for _, a := range lost {
		if n.observer != nil {
			n.observer.Lost(a.key)
		}
	}
	return nil
}

// lostOf returns the members that a hook no longer runs. TCX programs are lost one
// by one, and the others with their hook's one filter or link.
func lostOf(h hook, members []*attachment) []*attachment {
	if h.audit(members) == nil {
		return nil
	}
	tcx, ok := h.(*tcxHook)
	if !ok {
		return members
	}
	// An interface that cannot be asked is gone, and runs nothing.
	running, _ := tcx.running()
	return slices.DeleteFunc(members, func(a *attachment) bool {
		id, err := programID(a.program)
		return err == nil && slices.Contains(running, id)
	})
}
