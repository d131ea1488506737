package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJudgeComparesWithTheOriginalsWrites(t *testing.T) {
	request := event{ID: 1, Actor: "agent/a", Target: "api/node", Key: "a", Detail: "requested"}
	grant := event{ID: 2, Actor: "operator", Target: "api/node", Key: "a", Detail: "block 1"}
	wrongGrant := event{ID: 2, Actor: "operator", Target: "api/node", Key: "a", Detail: "block 0"}
	link := event{ID: 3, Actor: "cni/p", Target: "table/links", Key: "p.1", Detail: "from block 0"}
	status := event{ID: 4, Actor: "operator", Target: "api/pool", Key: "blue"}
	mutated, original := []event{request, wrongGrant, link}, []event{request, grant, status}

	for cause, want := range map[namedCause]verdict{
		{Process: "operator", Write: 2}:                         right,
		{Process: "operator", Target: "api/pool", Key: "blue"}:  right,
		{Process: "cni/p", Write: 3}:                            downstream,
		{Process: "agent/a", Write: 1}:                          innocent,
		{Process: "operator", Target: "api/pool", Key: "green"}: innocent,
	} {
		assert.Equal(t, want, judge(cause, mutated, original), cause)
	}
}
