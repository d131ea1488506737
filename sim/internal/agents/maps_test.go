package agents

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

func TestMapNamesThatCannotBeTablesAreRefused(t *testing.T) {
	read := func(name string) error {
		docs, err := yamldoc.Parse("a.yaml", []byte("{name: mine, binary: sh, maps: [pod_rates, "+name+"]}"))
		require.NoError(t, err)
		_, err = readEntry(docs[0])
		return err
	}
	assert.NoError(t, read("my_routes"))
	assert.ErrorContains(t, read("routes"), "a.yaml:1:1: maps: routes is a table of the kernel already")
	assert.ErrorContains(t, read("fdb"), "maps: fdb is a table of the kernel already")
	assert.ErrorContains(t, read("/sys/fs/bpf/mine"), "with no folder")
}
