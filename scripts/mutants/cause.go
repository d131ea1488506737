package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// verdict says how a cause compares with the truth, which is the difference between the writes
// of a scenario's run with the mutant and those without.
type verdict string

const (
	// right is a write that only the mutant makes, or that only the original does, by the sort
	// of process in which the two runs first differ.
	right verdict = "right"
	// downstream is such a write by another sort of process, which only followed the first.
	downstream verdict = "downstream"
	// innocent is a write that both runs make, or that neither does.
	innocent verdict = "innocent"
	noCause  verdict = "none"
)

// event is a line of trace.jsonl.
type event struct {
	ID, Step            int
	Actor, Type, Detail string
	Node, Target, Key   string
	Provenance          *struct{ Changed []string }
}

func (e event) isProcessWrite() bool {
	return e.Provenance != nil && (e.Actor == "operator" || strings.HasPrefix(e.Actor, "agent/") || strings.HasPrefix(e.Actor, "cni/"))
}

// sameWrite is blind to who writes, and to when within a step.
func (e event) sameWrite(o event) bool {
	return e.Step == o.Step && e.Type == o.Type && e.Node == o.Node && e.Target == o.Target && e.Key == o.Key && e.Detail == o.Detail
}

// namedCause is failure.cause of result.jsonl.
type namedCause struct {
	Process, Node, Target, Key string
	Write                      int
}

// judgeCause runs the scenario in a folder with the mutant and without.
func (m mutant) judgeCause(folder, scratch string) (verdict, error) {
	files, _ := filepath.Glob(filepath.Join(folder, "*.yaml"))
	if len(files) != 1 {
		return "", fmt.Errorf("%s has %d scenarios, not one", folder, len(files))
	}
	cause, mutated, err := m.play(files[0], scratch)
	if cause == nil || err != nil {
		return noCause, err
	}
	_, original, err := mutant{binary: m.binary}.play(files[0], scratch)
	return judge(*cause, mutated, original), err
}

// play returns the cause, if one is named, and the writes of the processes.
func (m mutant) play(file, scratch string) (cause *namedCause, writes []event, err error) {
	out := filepath.Join(scratch, "out")
	ended, err := m.command(grace, "run", file, "--json", "--out", out)
	if err != nil || ended.hung {
		return nil, nil, err
	}
	var result struct {
		Page    string
		Failure struct{ Cause *namedCause }
	}
	if err := json.Unmarshal(ended.stdout, &result); err != nil {
		return nil, nil, err
	}
	text, err := os.ReadFile(filepath.Join(filepath.Dir(result.Page), "trace.jsonl"))
	for lines := json.NewDecoder(bytes.NewReader(text)); err == nil; {
		var e event
		if err = lines.Decode(&e); e.isProcessWrite() {
			writes = append(writes, e)
		}
	}
	if errors.Is(err, io.EOF) {
		err = os.RemoveAll(out)
	}
	return result.Failure.Cause, writes, err
}

func judge(cause namedCause, mutated, original []event) verdict {
	made, leftOut := unmatched(mutated, original), unmatched(original, mutated)
	differs := slices.ContainsFunc(made, func(e event) bool { return e.ID == cause.Write })
	if cause.Write == 0 {
		differs = slices.ContainsFunc(leftOut, func(e event) bool { return e.Node == cause.Node && e.Target == cause.Target && e.Key == cause.Key })
	}
	if !differs {
		return innocent
	}
	first := slices.MinFunc(slices.Concat(made, leftOut), func(a, b event) int { return a.ID - b.ID })
	if (first.Actor == "operator") != (cause.Process == "operator") {
		return downstream
	}
	return right
}

// unmatched takes from writes one for each of others that is the same.
func unmatched(writes, others []event) (rest []event) {
	others = slices.Clone(others)
	for _, w := range writes {
		if i := slices.IndexFunc(others, w.sameWrite); i >= 0 {
			others = slices.Delete(others, i, i+1)
		} else {
			rest = append(rest, w)
		}
	}
	return rest
}
