package virtual

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

func (in *instance) Log() logrus.FieldLogger {
	if in.log == nil {
		in.log = &logrus.Logger{Out: io.Discard, Formatter: traceFormatter{in.plane}, Level: logrus.InfoLevel, ExitFunc: func(int) { panic("log.Fatal") }}
	}
	return in.log
}

// traceFormatter puts entries in the trace, and writes nothing.
type traceFormatter struct{ plane *ControlPlane }

func (f traceFormatter) Format(e *logrus.Entry) ([]byte, error) {
	text := []byte(e.Message)
	for _, key := range slices.Sorted(maps.Keys(e.Data)) {
		text = fmt.Appendf(text, " %s=%v", key, e.Data[key])
	}
	f.plane.log(e.Level.String(), string(text))
	return nil, nil
}

// log records a message of the running process, and returns its event.
func (c *ControlPlane) log(level, text string) int {
	a := c.acting()
	if a.process == nil {
		return 0
	}
	a.process.activity.Logged = append(a.process.activity.Logged, level+": "+text)
	return c.trace.Record(a.event(trace.Log, ref.Ref{Kind: level}, "", text))
}
