package apps

import (
	"encoding/hex"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/stretchr/testify/require"
)

func TestEncodeGlobal(t *testing.T) {
	u16 := &btf.Volatile{Type: &btf.Typedef{Name: "__u16", Type: &btf.Int{Size: 2}}}
	s8 := &btf.Int{Size: 1, Encoding: btf.Signed}
	flag := &btf.Int{Size: 1, Encoding: btf.Bool}
	mode := &btf.Enum{Size: 4, Values: []btf.EnumValue{{Name: "STRICT", Value: 7}}}
	mac := &btf.Array{Type: s8, Nelems: 6}
	for _, c := range []struct {
		of                  btf.Type
		text, want, problem string
	}{
		{u16, "53", "3500", ""},
		{u16, "0xffff", "ffff", ""},
		{u16, "65536", "", "does not fit"},
		{u16, "-1", "", "want an unsigned integer of 2 bytes"},
		{s8, "-128", "80", ""},
		{s8, "128", "", "does not fit"},
		{flag, "true", "01", ""},
		{flag, "2", "", "want true or false"},
		{mode, "STRICT", "07000000", ""},
		{mode, "3", "03000000", ""},
		{mac, "0x020000000001", "020000000001", ""},
		{mac, "02", "", "its size is 6 bytes, not 1"},
		{mac, "zz", "", "want 6 bytes in hex"},
	} {
		size, err := btf.Sizeof(c.of)
		require.NoError(t, err)
		got, err := encodeGlobal(&ebpf.VariableSpec{Value: make([]byte, size), Type: &btf.Var{Type: c.of}}, c.text)
		if c.problem != "" {
			require.ErrorContains(t, err, c.problem)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, c.want, hex.EncodeToString(got))
	}
}
