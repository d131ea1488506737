package backend

import (
	"fmt"
	"strings"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// Fault is a crash, a pause or a failure that a step has armed.
type Fault struct {
	*scenario.Fault
	// At is the number of the first operation that trips it: Nth, or the round of `nth: each`.
	At int
	// Seen counts the operations that matched.
	Seen            int
	Fired, Disarmed bool
}

// Trips counts an operation on a table or a kind, and reports whether the fault fires on it.
func (f *Fault) Trips(read bool, target ref.Ref) bool {
	matches := f.Target.Kind == scenario.Any && target.Kind != scenario.Plugin || f.Target.Kind == target.Kind && (f.Target.Name == "" || f.Target.Name == target.Name)
	if f.Disarmed || f.Read != read || !matches {
		return false
	}
	if f.Seen++; f.Seen < f.At {
		return false
	}
	f.Fired, f.Disarmed = true, f.Seen >= f.At+f.Times-1
	return true
}

// LosesReply reports whether a write that the fault fails is made all the same.
func (f *Fault) LosesReply() bool { return f.Error == "lost-reply" }

// Err is what the process is told of an operation that the fault fails.
func (f *Fault) Err(target ref.Ref, key string) error {
	cause := seam.ErrTimeout
	switch f.Error {
	case "full":
		cause = seam.ErrFull
	case "conflict":
		cause = seam.ErrConflict
	}
	return OperationError(f.Read, target, key, cause)
}

// OperationError names the read or the write that failed.
func OperationError(read bool, target ref.Ref, key string, cause error) error {
	if read {
		return fmt.Errorf("read %s: %w", strings.TrimSpace(target.String()+" "+key), cause)
	}
	return fmt.Errorf("write %s %s: %w", target, key, cause)
}

// Backoff is the wait before the next try, after a number of failures in a row.
func Backoff(failures int) time.Duration {
	return min(time.Second<<min(failures-1, 5), 30*time.Second)
}
