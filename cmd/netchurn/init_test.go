package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
)

func TestTheStarterPasses(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	require.Zero(t, netchurn(t, "init", dir).status)
	require.Zero(t, netchurn(t, "validate", dir).status)
	testenv.Privileged(t)
	got := netchurn(t, "run", dir)
	assert.Zero(t, got.status, got.stdout)
}

func TestInitReplacesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "starter.yaml")
	require.NoError(t, os.WriteFile(path, []byte("mine"), 0o644))
	got := netchurn(t, "init", filepath.Dir(path))
	assert.Equal(t, 2, got.status)
	assert.Contains(t, got.stderr, "exists already")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "mine", string(kept))

	got = netchurn(t, "init", path)
	assert.Equal(t, 2, got.status)
	assert.Contains(t, got.stderr, "not a directory")
}
