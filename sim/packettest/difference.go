package packettest

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/google/gopacket"

	"github.com/netchurn/netchurn/datapath/wire"
)

// differences has a line for each field in which two IP packets differ. Once they
// differ in the type of a layer, the layers after it are not compared.
func differences(want, got []byte) (lines []string) {
	wanted, found := wire.Decode(want), wire.Decode(got)
	seen := map[gopacket.LayerType]int{}
	for i := range max(len(wanted), len(found)) {
		if i >= min(len(wanted), len(found)) || wanted[i].LayerType() != found[i].LayerType() {
			return append(lines, fmt.Sprintf("layers: want %v, got %v", typesOf(wanted), typesOf(found)))
		}
		name := wanted[i].LayerType().String()
		if seen[wanted[i].LayerType()]++; seen[wanted[i].LayerType()] > 1 {
			name = "inner " + name
		}
		lines = append(lines, layerDifferences(name, wanted[i], found[i])...)
	}
	return lines
}

func typesOf(stack []gopacket.Layer) (types []gopacket.LayerType) {
	for _, l := range stack {
		types = append(types, l.LayerType())
	}
	return types
}

func layerDifferences(name string, want, got gopacket.Layer) (lines []string) {
	if bytes.Equal(want.LayerContents(), got.LayerContents()) {
		return nil
	}
	if a, b := reflect.Indirect(reflect.ValueOf(want)), reflect.Indirect(reflect.ValueOf(got)); a.Kind() == reflect.Struct {
		for field := range a.Type().Fields() {
			if !field.IsExported() || field.Anonymous {
				continue
			}
			if x, y := show(a.FieldByIndex(field.Index)), show(b.FieldByIndex(field.Index)); x != y {
				lines = append(lines, fmt.Sprintf("%s.%s: want %s, got %s", name, field.Name, x, y))
			}
		}
	}
	if lines == nil {
		return []string{name + ": " + byteDifference(want.LayerContents(), got.LayerContents())}
	}
	return lines
}

func show(field reflect.Value) string {
	if data, ok := reflect.TypeAssert[[]byte](field); ok {
		return fmt.Sprintf("[% x]", data)
	}
	return fmt.Sprint(field.Interface())
}

func byteDifference(want, got []byte) string {
	const shown = 8
	at := 0
	for at < min(len(want), len(got)) && want[at] == got[at] {
		at++
	}
	describe := func(data []byte) string {
		return fmt.Sprintf("[% x] of %d bytes", data[at:min(len(data), at+shown)], len(data))
	}
	return fmt.Sprintf("from byte %d, want %s, got %s", at, describe(want), describe(got))
}
