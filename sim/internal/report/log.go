package report

import (
	"io"
	"regexp"

	"github.com/sirupsen/logrus"

	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Logger returns a function that logs each event with its process, node and virtual time.
func Logger(w io.Writer) func(*trace.Event) {
	log := logrus.New()
	log.SetOutput(w)
	log.SetFormatter(&logrus.TextFormatter{DisableTimestamp: true, DisableColors: paletteFor(w) == plain})
	return func(e *trace.Event) {
		fields := logrus.Fields{"process": e.Actor.String(), "vtime": e.Time}
		if e.Node != "" {
			fields["node"] = e.Node
		}
		if e.Type == trace.Step {
			fields["line"] = e.Line
		}
		if e.Fate != nil {
			fields["path"] = Path(e.Fate)
		}
		level := logrus.InfoLevel
		if Alarming(e) {
			level = logrus.WarnLevel
		}
		log.WithFields(fields).Log(level, Printable(e.Text()))
	}
}

// errorLine matches an error as klog, logrus, slog and Go's runtime print it.
var errorLine = regexp.MustCompile(`^[EF]\d{4} |^panic: |^fatal error: |\blevel"?[=:]"?(?i:error|fatal)\b`)

// Alarming reports whether an event is a crash, a drop or an error, expected or not.
func Alarming(e *trace.Event) bool {
	switch e.Type {
	case trace.Failed, trace.FailedRead, trace.Crash:
		return true
	case trace.Log:
		if e.IsOutput() {
			return errorLine.MatchString(e.Detail)
		}
		return e.Target.Kind != "info"
	case trace.Return:
		return e.Detail != trace.Succeeded
	}
	return e.Fate != nil && !e.Fate.Delivered
}
