package explore

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

func TestASignatureIgnoresWordsAndNames(t *testing.T) {
	a := &result.Failure{Symptom: "no-leaks", Origin: "x 0", Problem: "web is left", Rows: []result.Row{{Node: "a", Table: "routes", Key: "1"}}}
	b := &result.Failure{Symptom: "no-leaks", Origin: "x 0", Problem: "db remains", Rows: []result.Row{{Node: "b", Table: "routes", Key: "2"}}}
	assert.Equal(t, signatureOf(a), signatureOf(b))
}

func TestASignatureTellsCausesApart(t *testing.T) {
	seen := map[signature]bool{}
	for _, f := range []*result.Failure{
		{Symptom: "no-leaks", Origin: "x 0"},
		{Symptom: "no-leaks", Origin: "x 1"},
		{Symptom: "no-leaks", Origin: "x 1", Rows: []result.Row{{Table: "routes"}}},
		{Symptom: "no-leaks", Origin: "x 1", Rows: []result.Row{{Table: "links"}}},
		{Symptom: scenario.Reachable, Fate: &kernel.Fate{Reason: "no_route"}},
		{Symptom: scenario.Reachable, Fate: &kernel.Fate{Reason: "no_node_id"}},
		{Symptom: scenario.Undisturbed, Fate: &kernel.Fate{Reason: "no_node_id"}},
	} {
		assert.NotContains(t, seen, signatureOf(f))
		seen[signatureOf(f)] = true
	}
}
