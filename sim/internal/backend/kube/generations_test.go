package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/internal/ref"
)

func TestAChangeIsCreditedOnlyToTheSoleWriterOfItsObject(t *testing.T) {
	g := generations{counts: map[string]uint64{}, writers: map[string]writers{}}
	x, y := ref.Ref{Kind: "x"}, ref.Ref{Kind: "y"}
	g.raiseFor(x, "nodes", "a")
	g.raiseFor(x, "nodes", "b")
	g.raiseFor(y, "nodes", "b")
	g.raiseFor(y, "nodes", "c")
	by := g.takeWriters()["nodes"]
	assert.Equal(t, []ref.Ref{x, ref.APIServer, y}, []ref.Ref{by.of("a"), by.of("b"), by.of("c")})
}
