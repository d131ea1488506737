package runner

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/netchurn/netchurn/sim/internal/trace"
)

func (l *life) Log() logrus.FieldLogger {
	if l.log == nil {
		l.log = &logrus.Logger{Out: io.Discard, Formatter: traceFormatter{l.run}, Level: logrus.InfoLevel, ExitFunc: func(int) { panic("log.Fatal") }}
	}
	return l.log
}

// traceFormatter puts entries in the trace, and writes nothing.
type traceFormatter struct{ run *Run }

func (f traceFormatter) Format(e *logrus.Entry) ([]byte, error) {
	text := []byte(e.Message)
	for _, key := range slices.Sorted(maps.Keys(e.Data)) {
		text = fmt.Appendf(text, " %s=%v", key, e.Data[key])
	}
	f.run.logged(e.Level.String(), string(text))
	return nil, nil
}

// logged records a message of the running process.
func (r *Run) logged(level, text string) int {
	a := r.acting()
	if a.process == nil {
		return 0
	}
	a.process.counts.logged = append(a.process.counts.logged, level+": "+text)
	return r.record(trace.Event{Cause: a.cause, Actor: a.process.name, Node: a.node, Type: trace.Log, Target: level, Detail: text})
}
