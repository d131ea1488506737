package schema

import (
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// cniVerb leaves the command of a bare name open, since that may be a pod's or a node's.
func cniVerb() verb {
	return verb{
		"Makes a repeated or late CNI call for a pod, or a GC or STATUS on a node.",
		yamldoc.AnyOf(subject(seam.KindPod), subject(seam.KindNode)),
		[]form{
			{text("^pod/"), fields[scenario.CNI]()},
			{text("^node/"), fields[scenario.NodeCNI]()},
			{text("^[^/]+$"), refine(fields[scenario.CNI](), "command", yamldoc.Enum("ADD", "DEL", "CHECK", "GC", "STATUS"))},
		},
	}
}
