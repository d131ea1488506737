package kubeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// patience bounds each wait. It is long because the machine may be heavily loaded.
	patience   = 2 * time.Minute
	pollPeriod = 10 * time.Millisecond
	// parallelRequests is how many requests a reset makes at once.
	parallelRequests = 16
)

// A finalError tells await that trying again cannot help.
type finalError struct{ error }

// await calls try until that succeeds. It gives up at once if a process has exited.
func (in *instance) await(ctx context.Context, what string, try func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	for {
		err := try(bounded)
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		if err == nil || errors.Is(err, errReleased) {
			return err
		}
		if err := cmp.Or(in.exited(), context.Cause(ctx)); err != nil {
			return err
		}
		if bounded.Err() != nil {
			return fmt.Errorf("waited %v for %s: %w; %s", patience, what, cmp.Or(last, err), in.processes[len(in.processes)-1].log())
		}
		last = err
		time.Sleep(pollPeriod)
	}
}

// forEach calls f for a few items at a time, and returns the first item's error, if any.
func forEach[T any](items []T, f func(T) error) error {
	errs := make([]error, len(items))
	slots := make(chan struct{}, parallelRequests)
	var calls sync.WaitGroup
	for i, item := range items {
		slots <- struct{}{}
		calls.Go(func() {
			errs[i] = f(item)
			<-slots
		})
	}
	calls.Wait()
	return cmp.Or(errs...)
}
