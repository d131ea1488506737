package ipsec_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/controlplane/ipsec"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/kernel"
)

func TestStateThatKernelXFRMNeeded(t *testing.T) {
	const espOverIPv4 = "\x08\x00\x45\x00\x00\x1c\x00\x00\x00\x00\x40\x32"
	frame := slices.Concat(make([]byte, 12), []byte(espOverIPv4), make([]byte, 10), []byte{0, 0, 0, 2, 0, 0, 0, 1})
	path := []kernel.Hop{
		{Place: "node/a", Mark: uint32(datapath.EncryptMark(7, 2))},
		{Place: "node/b", Frame: frame},
		{Place: "node/b", Mark: uint32(datapath.DecryptMark(9))},
	}
	rows := ipsec.System(xfrm.None).Traffic.Rows
	state := func(id uint16, dir xfrm.Direction) []kernel.RowRef {
		return []kernel.RowRef{{Table: string(xfrm.States), Key: xfrm.StateKey{ID: id, SPI: 2, Dir: dir}.String()}}
	}
	assert.Equal(t, state(7, xfrm.Out), rows(&kernel.Fate{Place: "node/a", Reason: xfrm.OutNoStates, Path: path[:1]}))
	assert.Equal(t, state(9, xfrm.In), rows(&kernel.Fate{Place: "node/b", Reason: xfrm.InNoStates, Path: path}))
	assert.Empty(t, rows(&kernel.Fate{Place: "node/a", Reason: xfrm.OutPolBlock, Path: path[:1]}))
}
