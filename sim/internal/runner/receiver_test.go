package runner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
)

func TestTheArrivalPortIsChecked(t *testing.T) {
	failure := enginetest.Fails(t, parse(t, `
- {send: pod/one, to: pod/two, port: 80, expect: {delivered: pod/two, port: 80}}
- {send: pod/one, to: pod/two, port: 80, expect: {delivered: pod/two, port: 81}}`), result.SymptomExpect)
	assert.Contains(t, failure.Want, "on port 81")
	assert.Contains(t, failure.Got, "on port 80")
}

func TestClosingFreesAFlowWhoseSenderIsGone(t *testing.T) {
	enginetest.Start(t, parse(t, `
- {send: pod/one, to: pod/two, flow: f, protocol: tcp}
- delete: pod/one
- {send: pod/one, flow: f, close: true, expect: any}
- {send: pod/two, to: pod/two, flow: f}`))
}
