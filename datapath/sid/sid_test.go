package sid_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath/sid"
)

func TestLayout(t *testing.T) {
	for want, in := range map[string][2]int{
		"2001:db8:ff01:1:e001::":    {1, 1},
		"2001:db8:ff01:7:e02a::":    {7, 42},
		"2001:db8:ff01:dfff:efff::": {0xDFFF, 0xFFF},
	} {
		addr, err := sid.New(sid.DefaultBlock(), in[0], in[1])
		require.NoError(t, err)
		assert.Equal(t, want, addr.String())

		fields := sid.Split(addr)
		assert.Equal(t, sid.SID{Block: sid.DefaultBlock(), Node: uint16(in[0]), Function: 0xE, Argument: uint16(in[1])}, fields)
	}
}

func TestNumbersAreCheckedBeforeNarrowing(t *testing.T) {
	for _, in := range [][2]int{{0, 1}, {-1, 1}, {0xE000, 1}, {65537, 1}, {1, 0}, {1, 4096}, {1, 65537}} {
		_, err := sid.New(sid.DefaultBlock(), in[0], in[1])
		assert.ErrorIs(t, err, sid.ErrInvalid, "%v", in)
	}
}

func TestBadBlocks(t *testing.T) {
	for _, block := range []string{"10.0.0.0/8", "2001:db8::/32", "2001:db8:ff01::1/48"} {
		assert.ErrorIs(t, sid.CheckBlock(netip.MustParsePrefix(block)), sid.ErrInvalid, block)
	}
	assert.ErrorIs(t, sid.CheckBlock(netip.Prefix{}), sid.ErrInvalid)
}

func TestSourceAndLocator(t *testing.T) {
	source, err := sid.Source(sid.DefaultBlock(), 7, 0xA1B2C3D4E5F6)
	require.NoError(t, err)
	assert.Equal(t, "2001:db8:ff01:7:0:a1b2:c3d4:e5f6", source.String())
	assert.EqualValues(t, 0xA1B2C3D4E5F6, sid.Tag(source))

	locator, err := sid.Locator(sid.DefaultBlock(), 7)
	require.NoError(t, err)
	assert.Equal(t, "2001:db8:ff01:7::/64", locator.String())

	_, err = sid.Source(sid.DefaultBlock(), 7, 1<<48)
	assert.ErrorIs(t, err, sid.ErrInvalid)
}
