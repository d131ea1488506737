// Package bpfapp loads users' BPF programs once on each node, and attaches them
// as often as their links ask.
package bpfapp

import (
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
)

// The kinds of this system. A state is named NODE.APP.
const (
	KindApp   = "bpfapp"
	KindState = "bpfappstate"
)

// Finalizer keeps an application until every node has cleaned up.
const Finalizer = "bpfapp/unload"

// appLabel finds an application's states.
const appLabel = "bpfapp"

// Spec is an application.
type Spec struct {
	NodeSelector map[string]string `yaml:"nodeSelector" help:"The labels of the nodes that load it; every node if not given."`
	Namespace    string            `yaml:"namespace" help:"Confines the application to the pods of one namespace."`
	Bytecode     string            `yaml:"bytecode" help:"builtin:NAME, or the path of an ELF, relative to the scenario."`
	Globals      map[string]string `yaml:"globals" help:"Values of global variables: a number, true or false, an enum's name, or else hex."`
	Programs     []Program         `yaml:"programs,required"`
}

// Program is a program and its links.
type Program struct {
	apps.Program
	Links []Link `yaml:"links" help:"Where it is attached; nowhere if not given."`
}

// Link says where a program is attached.
type Link struct {
	Pods       map[string]string `yaml:"pods" help:"Attach inside the pods that have these labels; {} is every pod."`
	Interfaces []string          `yaml:"interfaces" help:"uplink on a node, eth0 in a pod, or lo."`
	Direction  string            `yaml:"direction" enum:"ingress|egress"`
	Priority   *int              `yaml:"priority" help:"0 runs first, and 1000, the default, last."`
	ProceedOn  []string          `yaml:"proceedOn" enum:"pass|drop|aborted|tx|redirect|ok|reclassify|pipe|stolen|queued|repeat|trap" help:"The verdicts after which the next program runs; pass if not given."`
	Tracepoint string            `yaml:"tracepoint" help:"GROUP/NAME."`
	Target     string            `yaml:"target" help:"The executable of a uprobe, relative to the scenario."`
	Function   string            `yaml:"function" help:"The function of a kprobe or a uprobe."`
	Offset     uint64            `yaml:"offset" help:"Bytes into the function or, with none, into the target."`
}

// Condition sums up all nodes.
type Condition string

// The conditions of an application.
const (
	Pending  Condition = "Pending"
	Success  Condition = "Success"
	Error    Condition = "Error"
	Deleting Condition = "Deleting"
)

// Status is the operator's roll-up of the states.
type Status struct {
	Condition  Condition `yaml:"condition" enum:"Pending|Success|Error|Deleting"`
	Reason     string    `yaml:"reason" help:"The first error, or the first node that is waited for."`
	Generation int64     `yaml:"generation" help:"The generation that the condition is of."`
	Loads      int       `yaml:"loads" help:"How many times it has been loaded, over all nodes."`
	Links      int       `yaml:"links" help:"How many attachments it has now."`
	// Counted lets Loads outlast a state.
	Counted map[string]int `yaml:"counted" help:"The part of loads that each present state gave, by its UID."`
}

// StateSpec says whose a state is.
type StateSpec struct {
	Node    string `yaml:"node"`
	NodeUID string `yaml:"nodeUID"`
	App     string `yaml:"app"`
	AppUID  string `yaml:"appUID"`
}

// LoadStatus is how far a node has come with an application.
type LoadStatus string

// Only NotSelected and Unloaded promise that the node holds nothing.
const (
	Loading     LoadStatus = "Loading"
	Loaded      LoadStatus = "Loaded"
	LoadError   LoadStatus = "Error"
	NotSelected LoadStatus = "NotSelected"
	Unloaded    LoadStatus = "Unloaded"
)

func (s LoadStatus) clean() bool { return s == NotSelected || s == Unloaded }

// State is what an agent has made of an application.
type State struct {
	Generation int64       `yaml:"generation" help:"The application's generation that this is of."`
	Load       LoadStatus  `yaml:"load" enum:"Loading|Loaded|Error|NotSelected|Unloaded"`
	Error      string      `yaml:"error"`
	Loads      int         `yaml:"loads" help:"How many times the node has loaded it."`
	Links      []LinkState `yaml:"links"`
}

// LinkStatus is what became of a link at one point.
type LinkStatus string

// A link whose target has vanished is Detached, which is no error.
const (
	Attached  LinkStatus = "Attached"
	Detached  LinkStatus = "Detached"
	LinkError LinkStatus = "Error"
)

// LinkState is a link at one point. One that is Attached can have an error
// too, from a change that failed.
type LinkState struct {
	Program string `yaml:"program"`
	apps.Point
	Status LinkStatus `yaml:"status" enum:"Attached|Detached|Error"`
	Error  string     `yaml:"error"`
}

func (s State) attached() (n int) {
	for _, link := range s.Links {
		if link.Status == Attached {
			n++
		}
	}
	return n
}

func (s State) firstError() string {
	for _, link := range s.Links {
		if s.Error == "" && link.Error != "" {
			return link.Error
		}
	}
	return s.Error
}

// stateName names the state of an application on a node.
func stateName(node, app string) string { return node + "." + app }

func selects(app, node *seam.Object) bool { return node.Matches(seam.Spec[Spec](app).NodeSelector) }
