package sim

import (
	"math/rand/v2"
	"strconv"

	"github.com/netchurn/netchurn/seam"
)

// Move is a change that the explorer may make next. It brings its own for nodes, plain pods
// and objects of any kind, and it surrounds every move with holds, crashes, pauses, failed
// calls, outages, partitions, time and probes, so a move needs none of those.
type Move struct {
	Name string
	// Weight is how often it is chosen against the others. The explorer's own
	// range from 1 to 10.
	Weight int
	// Slow moves cost milliseconds, and are left out of most runs.
	Slow bool
	// Make returns steps, each the inside of a YAML flow map, such as
	// "create: pod/p1, node: a"; or none, if the move makes no sense now. Draw
	// names and values from small sets, so that they are often reused. Only
	// invariants judge a generated run, so expectations are of no use.
	//
	// A delete is forced if the move creates that pod again, and a kept machine loses
	// its pods unless the step says keepPods. The rest of a move is dropped at a step
	// that has become impossible, such as one about a pod that has gone meanwhile.
	// Steps that only create objects are now and then taken backwards.
	Make func(g Gen) []string
	// Steps is Make with typed steps, which need no quoting. Set one of the two.
	Steps func(g Gen) []Step
}

// Step is a verb with an object as its subject.
type Step struct {
	// Verb is create, update, delete, or another that takes an object.
	Verb string
	// Object gives the subject by its kind and name. Its labels, its finalizers and the
	// fields of its spec are the step's options, but for those that are zero and not required.
	Object *seam.Object
}

// Gen is what a move chooses from.
type Gen struct {
	// World is nil in System.Generate.
	World World
	Rand  *rand.Rand
}

// Pick returns one of the choices, or the zero value if there are none.
func Pick[T any](g Gen, choices ...T) (choice T) {
	if len(choices) == 0 {
		return choice
	}
	return choices[g.Rand.IntN(len(choices))]
}

// Node returns the name of a node that can take pods, or "".
func (g Gen) Node() string {
	var names []string
	for _, node := range g.World.Nodes() {
		if o := node.Object(); o != nil && !o.Terminating {
			names = append(names, o.Name)
		}
	}
	return Pick(g, names...)
}

const generatedPods = 8

// FreePod returns a name that no pod has now, or "" if the cluster is full.
func (g Gen) FreePod() string {
	var names []string
	for i := 1; i <= generatedPods; i++ {
		if name := "p" + strconv.Itoa(i); g.World.Get(seam.KindPod, name) == nil {
			names = append(names, name)
		}
	}
	return Pick(g, names...)
}
