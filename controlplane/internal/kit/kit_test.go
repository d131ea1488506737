package kit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func TestErrorfNamesOnlyItsRefs(t *testing.T) {
	pool := &seam.Object{Kind: "pool", Name: "blue"}
	assert.Equal(t, &sim.AtObjects{
		Objects: []*seam.Object{{Kind: "node", Name: "a"}, pool},
		Problem: "node/a keeps pod/text of pool/blue",
	}, Errorf("%s keeps %s of %s", ref.Node("a"), "pod/text", Ref(pool)))
}
