package features

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyReleasesBeforeTheOldestAreRefused(t *testing.T) {
	for _, release := range []string{"6.1.0-40-cloud-amd64", "6.10.3", "7.0.0-rc1", "unknown"} {
		assert.NoError(t, checkRelease(release))
	}
	for _, release := range []string{"6.0.19", "5.15.0-91-generic", "4.19.0"} {
		assert.EqualError(t, checkRelease(release), "this kernel is Linux "+release+", and the oldest supported is 6.1: use --kernel auto to run in a guest")
	}
}
