package features_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/testenv"
)

func TestUnknownFeature(t *testing.T) {
	assert.ErrorContains(t, features.Check("eps"), `unknown kernel feature "eps": want one of esp, seg6`)
}

func TestChecksSayWhatIsMissing(t *testing.T) {
	testenv.Privileged(t)
	for _, name := range features.Names() {
		if err := features.Check(name); err != nil {
			t.Log(name, err)
			assert.ErrorContains(t, err, "the kernel lacks ")
			assert.NotContains(t, err.Error(), "MEMLOCK")
		}
	}
}

func TestAnyKernelHasTheFeaturesOfItsRelease(t *testing.T) {
	testenv.Privileged(t)
	for _, name := range []string{features.FIBTable, features.DropReasons, "tcx"} {
		err := features.Require(name)
		if !features.Before(6, 6) {
			assert.NoError(t, err)
		} else if features.Before(6, 2) && name != features.FIBTable { // Later updates of 6.1 have that one.
			assert.ErrorIs(t, err, features.ErrNeeded)
			assert.ErrorContains(t, err, "needs the feature "+name+": the kernel lacks ")
		}
	}
}

func TestRelease(t *testing.T) {
	want, err := os.ReadFile("/proc/sys/kernel/osrelease")
	require.NoError(t, err)
	assert.Equal(t, string(want), features.Release()+"\n")
}

func TestGuestHasEveryFeature(t *testing.T) {
	testenv.Require(t, "esp", "seg6", "fentry")
	for _, name := range features.Names() {
		assert.NoError(t, features.Check(name), name)
	}
}

func TestAFlagOfTheFIBLookupThatTheKernelLacksIsFound(t *testing.T) {
	testenv.Privileged(t)
	assert.NoError(t, features.TryFIBLookup(0))
	assert.ErrorIs(t, features.TryFIBLookup(1<<30), unix.EINVAL)
}
