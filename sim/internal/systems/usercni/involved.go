package usercni

import (
	"strings"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// aboutCall adds the node of a plugin's call to an error, and its pod unless call is nil.
func (r *runtime) aboutCall(err error, call *seam.Call) *sim.Involving {
	involved := &sim.Involving{Err: err, Objects: []*seam.Object{{Kind: seam.KindNode, Name: r.machine.Name()}}}
	if call != nil {
		involved.Objects = append(involved.Objects, call.Pod)
	}
	return involved
}

// aboutSandboxes adds the pods of sandboxes to an error, and their rows of the table sandboxes.
// What plugins write is not traced, so those rows stand for it.
func (r *runtime) aboutSandboxes(err error, ids ...string) *sim.Involving {
	involved := r.aboutCall(err, nil)
	for _, id := range ids {
		involved.Rows = append(involved.Rows, sim.Row{Node: r.machine.Name(), Table: string(sandboxes), Key: id})
		// A sandbox is named POD.N. The ledger would not do, since a reboot empties it and leaves the disk.
		if dot := strings.LastIndexByte(id, '.'); dot > 0 {
			involved.Objects = append(involved.Objects, &seam.Object{Kind: seam.KindPod, Name: id[:dot]})
		}
	}
	return involved
}
