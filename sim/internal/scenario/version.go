package scenario

import "github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"

// LatestVersion is the newest version of the language. A file that names none is of version 1.
const LatestVersion = 2

// Defaults are all that the versions differ in. They are false in version 1. Version 2
// has those of Kubernetes and containerd.
type Defaults struct {
	// RebootDel has a reboot send DEL for each dead sandbox.
	RebootDel bool
	// GracefulDelete keeps a deleted pod's object until its DEL has succeeded.
	GracefulDelete bool
	// KeepPods leaves a deleted node's pods to pod collection.
	KeepPods bool
	// NewSandbox has a failed ADD followed by one DEL, and tried again in a new sandbox.
	NewSandbox bool
	// StrictTermination raises the generation of an object that begins to terminate, and
	// refuses it new finalizers.
	StrictTermination bool
	// DeletesFirst has a relist deliver the deletes before what exists.
	DeletesFirst bool
	// NodesListen has a node open a socket even for a packet that a step expects to be dropped.
	NodesListen bool
	// JudgesCheck holds a CHECK with `expect: any` to the invariant plugin-check.
	JudgesCheck bool
}

// Defaults returns those of the scenario's version.
func (sc *Scenario) Defaults() Defaults {
	on := sc.Settings.Version >= 2
	return Defaults{RebootDel: on, GracefulDelete: on, KeepPods: on, NewSandbox: on, StrictTermination: on, DeletesFirst: on, NodesListen: on, JudgesCheck: on}
}

func versionOf(doc *yamldoc.Value) (int, error) {
	version := 1
	if v := doc.Get("version"); given(v) && (yamldoc.Decode(v, &version) != nil || version < 1 || version > LatestVersion) {
		return 0, v.Errorf("version %s is not known: this netchurn reads versions 1 and %d", v, LatestVersion)
	}
	return version, nil
}
