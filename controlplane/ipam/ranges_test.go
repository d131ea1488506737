package ipam_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim/enginetest"
)

func TestARangeOutsideTheDefaultPoolGivesAWarning(t *testing.T) {
	text := enginetest.Passes(t, enginetest.Parse(t, enginetest.Systems(), `
steps: [{create: node/a, podCIDR: 10.244.0.0/24}, {create: node/b, podCIDR: 10.0.9.0/24}]`)).Text()
	assert.Contains(t, text, "unused-range: node/a chose 10.244.0.0/24, which is no part of pool/default")
	assert.NotContains(t, text, "node/b")
}
