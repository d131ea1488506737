package kube

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/trace"
)

const (
	// A program that refuses its flags says why first, and one that fails later says it last.
	headLines, tailLines = 2, 15
	// mostLines bounds the memory that a program takes by printing.
	mostLines = 20000
	// shownWidth is where a line is cut in a failure.
	shownWidth = 240
)

// output is what an instance has printed.
type output struct {
	lines      int
	head, tail []string
}

// add reports whether the line belongs in the trace. The last that does says so.
func (o *output) add(line *trace.Event) bool {
	if o.lines++; o.lines <= headLines {
		o.head = append(o.head, line.Detail)
	} else {
		o.tail = append(o.tail[max(0, len(o.tail)-tailLines+1):], line.Detail)
	}
	if o.lines == mostLines {
		line.Detail = fmt.Sprintf("netchurn: the log is cut here, after %d lines", mostLines-1)
	}
	return o.lines <= mostLines
}

// endsWithAny reports whether one of the last lines has one of the texts.
func (o *output) endsWithAny(texts []string) bool {
	kept := slices.Concat(o.head, o.tail)
	end := strings.Join(kept[max(0, len(kept)-tailLines):], "\n")
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(end, text) })
}

func (o *output) String() string {
	if o.lines == 0 {
		return "it printed no whole line"
	}
	var gap []string
	if left := o.lines - len(o.head) - len(o.tail); left > 0 {
		gap = append(gap, fmt.Sprintf("[%d more lines]", left))
	}
	var b strings.Builder
	b.WriteString("it printed:")
	for _, line := range slices.Concat(o.head, gap, o.tail) {
		fmt.Fprintf(&b, "\n  %.*s", shownWidth, line)
	}
	return b.String()
}
