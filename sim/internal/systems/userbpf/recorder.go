package userbpf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/cilium/ebpf/perf"
	"github.com/cilium/ebpf/ringbuf"
)

// recorder reads the reasons that a loaded object records for one packet.
type recorder interface {
	// start forgets all that came before.
	start() error
	// recorded returns the numbers recorded since start.
	recorded() ([]int64, error)
	// stop undoes what start did to the object.
	stop() error
	close() error
}

func newRecorder(l *loaded, rec *record) (recorder, error) {
	switch rec.kind {
	case counterMap:
		return counterMapRecorder{record: rec, watch: watchMap(l.maps[rec.name], 0)}, nil
	case counterArray:
		return counterArrayRecorder{record: rec, watch: watchVariable(l.collection.Variables[rec.name])}, nil
	case lastReason:
		return newVariableRecorder(rec, watchVariable(l.collection.Variables[rec.name]))
	default:
		return newEventRecorder(rec, l.maps[rec.name])
	}
}

// numberIn returns the reason in a key, a variable or an event, if that stands for a drop.
func (rec *record) numberIn(data []byte) []int64 {
	if n, ok := rec.number.Get(data); ok && rec.where.Matches(data) {
		return []int64{n}
	}
	return nil
}

// onlyReads is part of a recorder that changes nothing, and holds nothing.
type onlyReads struct{}

func (onlyReads) stop() error  { return nil }
func (onlyReads) close() error { return nil }

type counterMapRecorder struct {
	onlyReads
	*record
	watch mapWatch
}

func (r counterMapRecorder) start() error { return r.watch.start() }

func (r counterMapRecorder) recorded() (numbers []int64, err error) {
	changes, err := r.watch.changes()
	for _, c := range changes {
		if c.after != nil {
			numbers = append(numbers, r.numberIn(c.key)...)
		}
	}
	return numbers, err
}

type counterArrayRecorder struct {
	onlyReads
	*record
	watch variableWatch
}

func (r counterArrayRecorder) start() error { return r.watch.start() }

func (r counterArrayRecorder) recorded() (numbers []int64, err error) {
	_, err = r.watch.changed()
	for at := 0; at < len(r.watch.after); at += r.slot {
		if !bytes.Equal(r.watch.before[at:][:r.slot], r.watch.after[at:][:r.slot]) {
			numbers = append(numbers, int64(at/r.slot))
		}
	}
	return numbers, err
}

// variableRecorder cannot tell by a variable's value whether this packet set it, or an earlier
// one. So during a probe the variable holds a number that is no reason, until a program sets it.
type variableRecorder struct {
	*record
	watch variableWatch
	unset int64
	// earlier is the number that unset has taken the place of, while running.
	earlier int64
	running bool
}

func newVariableRecorder(rec *record, watch variableWatch) (*variableRecorder, error) {
	// This is far from the small numbers, of either sign, that programs use.
	const unlikely, tries = 0x7b7b7b7b7b7b7b7b, 256
	for i := range int64(tries) {
		if unset := rec.number.Wrap(unlikely - i); rec.names[unset] == "" {
			return &variableRecorder{record: rec, watch: watch, unset: unset}, nil
		}
	}
	return nil, fmt.Errorf("every value of %s names a reason, so none is left to stand for no reason", rec.name)
}

func (r *variableRecorder) read() (int64, error) {
	err := r.watch.Get(r.watch.after)
	n, _ := r.number.Get(r.watch.after)
	return n, err
}

// write follows a read, and leaves the variable's other members as they were then.
func (r *variableRecorder) write(n int64) error {
	r.number.Set(r.watch.after, n)
	return r.watch.Set(r.watch.after)
}

func (r *variableRecorder) start() error {
	n, err := r.read()
	if err != nil || r.running && n == r.unset {
		return err
	}
	r.earlier, r.running = n, true
	return r.write(r.unset)
}

func (r *variableRecorder) recorded() ([]int64, error) {
	if n, err := r.read(); err != nil || n == r.unset {
		return nil, err
	}
	return r.numberIn(r.watch.after), nil
}

func (r *variableRecorder) stop() error {
	wasRunning := r.running
	r.running = false
	if n, err := r.read(); err != nil || !wasRunning || n != r.unset {
		return err
	}
	return r.write(r.earlier)
}

func (*variableRecorder) close() error { return nil }

type eventRecorder struct {
	*record
	reader io.Closer
	// next returns os.ErrDeadlineExceeded once there are no more events.
	next    func() ([]byte, error)
	numbers []int64
}

func newEventRecorder(rec *record, m *liveMap) (*eventRecorder, error) {
	longAgo := time.Unix(1, 0)
	if rec.kind == ringBuffer {
		reader, err := ringbuf.NewReader(m.Map)
		if err != nil {
			return nil, err
		}
		reader.SetDeadline(longAgo)
		return &eventRecorder{record: rec, reader: reader, next: func() ([]byte, error) {
			event, err := reader.Read()
			return event.RawSample, err
		}}, nil
	}
	const bytesPerCPU = 256 << 10
	// The watermark is never reached, which spares each event a wake-up.
	reader, err := perf.NewReaderWithOptions(m.Map, bytesPerCPU, perf.ReaderOptions{Watermark: bytesPerCPU - 1})
	if err != nil {
		return nil, err
	}
	reader.SetDeadline(longAgo)
	return &eventRecorder{record: rec, reader: reader, next: func() ([]byte, error) {
		event, err := reader.Read()
		return event.RawSample, err
	}}, nil
}

func (r *eventRecorder) start() error {
	_, err := r.recorded()
	r.numbers = nil
	return err
}

func (r *eventRecorder) recorded() ([]int64, error) {
	for {
		event, err := r.next()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return slices.Clone(r.numbers), nil
		} else if err != nil {
			return nil, fmt.Errorf("read %s: %w", r.name, err)
		}
		r.numbers = append(r.numbers, r.numberIn(event)...)
	}
}

func (*eventRecorder) stop() error    { return nil }
func (r *eventRecorder) close() error { return r.reader.Close() }
