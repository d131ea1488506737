package probe_test

import (
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
)

func TestAFailedNeighborIsAFateEvenIfItsDropIsNotReported(t *testing.T) {
	w, one, _, _ := flatWorld(t)
	w.Limit = 2 * time.Second
	// Nothing is recorded after the first ARP request, and so neither is the drop.
	var once sync.Once
	w.cluster.OnFrame(func(hop kernel.Hop) {
		if hop.Frame[0] == 0xff {
			once.Do(w.cluster.Disarm)
		}
	})
	assert.Equal(t, "kernel/NEIGH_FAILED at pod/flat1", outcome(w.send(probe.Send{From: one, To: netip.MustParseAddr("10.9.0.99")})))
}
