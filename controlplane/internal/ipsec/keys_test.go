package ipsec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryInputChangesBothKeys(t *testing.T) {
	base := derivation{"key-1", Generation{Number: 1, SPI: 1, Secret: "s"}, end{uid: "a", epoch: 1}, end{uid: "b", epoch: 1}}
	seen := map[string]string{}
	for name, change := range map[string]func(*derivation){
		"nothing":          func(*derivation) {},
		"the key's UID":    func(d *derivation) { d.keyUID = "key-2" },
		"the secret":       func(d *derivation) { d.generation.Secret = "t" },
		"the generation":   func(d *derivation) { d.generation.Number++ },
		"our UID":          func(d *derivation) { d.here.uid = "c" },
		"our epoch":        func(d *derivation) { d.here.epoch++ },
		"the peer's UID":   func(d *derivation) { d.there.uid = "d" },
		"the peer's epoch": func(d *derivation) { d.there.epoch++ },
	} {
		d := base
		change(&d)
		ours, err := d.tunnel()
		require.NoError(t, err)
		for _, key := range []string{ours.in.Key, ours.out.Key} {
			assert.Empty(t, seen[key], "a change of %s gives the same key", name)
			seen[key] = name
		}
		d.here, d.there = d.there, d.here
		theirs, err := d.tunnel()
		require.NoError(t, err)
		assert.Equal(t, [2]string{ours.in.Key, ours.out.Key}, [2]string{theirs.out.Key, theirs.in.Key})
	}
}
