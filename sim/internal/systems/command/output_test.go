package command

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStreamFindsTextAcrossWritesAndKeepsLittle(t *testing.T) {
	s, filler := newStream([]string{"needle", "needles"}), string(make([]byte, 1000))
	for range 1000 {
		for _, part := range []string{filler + "n", "ee", "d", "le" + filler} {
			_, err := s.Write([]byte(part))
			require.NoError(t, err)
		}
	}
	assert.Equal(t, map[string]bool{"needle": true, "needles": false}, s.found)
	assert.Less(t, cap(s.head)+cap(s.tail), 10*len(filler))
}
