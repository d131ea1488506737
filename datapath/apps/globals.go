package apps

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
)

func setGlobals(spec *ebpf.CollectionSpec, globals map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(globals)) {
		variable := spec.Variables[name]
		if variable == nil {
			return fmt.Errorf("no global %s: it has %s", name, listed(spec.Variables))
		}
		value, err := encodeGlobal(variable, globals[name])
		if err == nil {
			err = variable.Set(value)
		}
		if err != nil {
			return fmt.Errorf("global %s: %w", name, err)
		}
	}
	return nil
}

// encodeGlobal reads text as the variable's type, or as hex if that is no scalar.
func encodeGlobal(variable *ebpf.VariableSpec, text string) ([]byte, error) {
	size := int(variable.Size())
	if variable.Type == nil || size > 8 {
		return encodeBytes(text, size)
	}
	switch t := btf.UnderlyingType(variable.Type.Type).(type) {
	case *btf.Int:
		if t.Encoding != btf.Bool {
			return encodeInteger(text, size, t.Encoding == btf.Signed)
		}
		if truth := slices.Index([]string{"false", "true"}, text); truth >= 0 {
			return lowBytes(uint64(truth), size), nil
		}
		return nil, fmt.Errorf("want true or false, not %q", text)
	case *btf.Enum:
		for _, v := range t.Values {
			if v.Name == text {
				return lowBytes(v.Value, size), nil
			}
		}
		return encodeInteger(text, size, t.Signed)
	default:
		return encodeBytes(text, size)
	}
}

func encodeInteger(text string, size int, signed bool) ([]byte, error) {
	value, err := strconv.ParseUint(text, 0, 8*size)
	kind := "an unsigned"
	if signed {
		var number int64
		number, err = strconv.ParseInt(text, 0, 8*size)
		value, kind = uint64(number), "a signed"
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		return nil, fmt.Errorf("%s does not fit its size, %s integer of %d bytes", text, kind, size)
	case err != nil:
		return nil, fmt.Errorf("want %s integer of %d bytes, not %q", kind, size, text)
	}
	return lowBytes(value, size), nil
}

func lowBytes(value uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(nil, value)[:size]
}

func encodeBytes(text string, size int) ([]byte, error) {
	value, err := hex.DecodeString(strings.TrimPrefix(text, "0x"))
	switch {
	case err != nil:
		return nil, fmt.Errorf("want %d bytes in hex, not %q", size, text)
	case len(value) != size:
		return nil, fmt.Errorf("its size is %d bytes, not %d", size, len(value))
	}
	return value, nil
}
