package wire_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath/wire"
)

type hexText []byte

func (h *hexText) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(string(text))
	return err
}

func sealESP(t testing.TB, esp *wire.ESP, payload []byte) []byte {
	buffer := gopacket.NewSerializeBuffer()
	require.NoError(t, gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{}, esp, gopacket.Payload(payload)))
	return buffer.Bytes()
}

func openESP(data []byte, key *wire.ESPKey) (*wire.ESP, []byte, error) {
	packet := gopacket.NewPacket(data, wire.LayerTypeESP, gopacket.DecodeOptions{SkipDecodeRecovery: true})
	if failure := packet.ErrorLayer(); failure != nil {
		return nil, nil, failure.Error()
	}
	esp := packet.Layer(wire.LayerTypeESP).(*wire.ESP)
	payload, err := esp.Open(key)
	return esp, payload, err
}

func TestESPVectors(t *testing.T) {
	dir := os.Getenv("NETCHURN_VECTORS")
	if dir == "" {
		t.Skip("NETCHURN_VECTORS does not name a folder of test vectors")
	}
	text, err := os.ReadFile(filepath.Join(dir, "esp", "dpdk-esp-gcm.json"))
	require.NoError(t, err)
	var file struct {
		Vectors []struct {
			Name                        string
			Key, Salt, IV, Payload, ESP hexText
			SPI, Seq                    uint32
			NextHeader                  layers.IPProtocol `json:"next_header"`
		}
	}
	require.NoError(t, json.Unmarshal(text, &file))
	require.Len(t, file.Vectors, 5)
	for _, v := range file.Vectors {
		t.Run(v.Name, func(t *testing.T) {
			key, err := wire.NewESPKey(append(v.Key, v.Salt...))
			require.NoError(t, err)
			esp, payload, err := openESP(v.ESP, key)
			require.NoError(t, err)
			assert.Equal(t, []byte(v.Payload), payload)
			assert.Equal(t, [2]uint32{v.SPI, v.Seq}, [2]uint32{esp.SPI, esp.Seq})
			assert.Equal(t, v.NextHeader, esp.NextHeader)

			esp = &wire.ESP{SPI: v.SPI, Seq: v.Seq, IV: binary.BigEndian.Uint64(v.IV), NextHeader: v.NextHeader, Key: key}
			assert.Equal(t, []byte(v.ESP), sealESP(t, esp, v.Payload))
		})
	}
}

func TestESPKeyLength(t *testing.T) {
	for _, length := range []int{0, 3, 16, 21} {
		_, err := wire.NewESPKey(make([]byte, length))
		assert.ErrorContains(t, err, "want 20, 28 or 36")
	}
}

func TestESPWithoutKeyIsOnlyAHeader(t *testing.T) {
	assert.Equal(t, []byte{0, 0, 1, 2, 0, 0, 0, 3, 0xaa}, sealESP(t, &wire.ESP{SPI: 0x102, Seq: 3}, []byte{0xaa}))
}

func FuzzESP(f *testing.F) {
	for length := range 5 {
		f.Add(bytes.Repeat([]byte{0xff}, 9*length), uint32(length), uint(61*length))
	}
	key, err := wire.NewESPKey(bytes.Repeat([]byte{7}, 20))
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, data []byte, seq uint32, bit uint) {
		_, _, err := openESP(data, key)
		require.Error(t, err, "bytes that were never sealed")

		sealed := sealESP(t, &wire.ESP{SPI: 3, Seq: seq, IV: uint64(seq), NextHeader: layers.IPProtocolIPv6, Key: key}, data)
		require.Zero(t, len(sealed)%4)
		esp, payload, err := openESP(sealed, key)
		require.NoError(t, err)
		require.True(t, bytes.Equal(data, payload))
		require.Equal(t, seq, esp.Seq)
		require.Equal(t, layers.IPProtocolIPv6, esp.NextHeader)

		bit %= uint(8 * len(sealed))
		sealed[bit/8] ^= 1 << (bit % 8)
		_, _, err = openESP(sealed, key)
		require.ErrorIs(t, err, wire.ErrESPAuth)
	})
}
