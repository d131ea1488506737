package cause_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
)

func TestCausesInRealAgents(t *testing.T) {
	for file, want := range map[string]string{
		// The route was due to go only once flanneld ran again.
		"flannel-missed-delete":   `^8 flannel/a never deleted routes\[0 10.0.2.0/24\]$`,
		"kube-proxy-late-service": `^\d+ kube-proxy/a never deleted conntrack\[udp 10.0.1.2:\d+ > 10.96.1.1:8125\]$`,
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			all, err := enginetest.Registry(t, enginetest.Systems()).Load(scenarios + "upstream/" + file + ".yaml")
			require.NoError(t, err)
			run := enginetest.Explain(t, all[0])
			require.Regexp(t, want, accused(run), run.Text())
			assert.Equal(t, result.StateDiffers, run.Cause().Proof)
			assertChainsReachSteps(t, run.Events)
		})
	}
}
