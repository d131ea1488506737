package datapath_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/datapath"
)

func TestMark(t *testing.T) {
	assert.Equal(t, "mark 0x091d3e00: node ID 2333, key 3", datapath.EncryptMark(2333, 3).Describe())
	assert.Equal(t, "mark 0x091d0d00: node ID 2333", datapath.DecryptMark(2333).Describe())
}
