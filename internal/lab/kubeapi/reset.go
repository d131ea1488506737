package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	// maxRevision is the number of writes after which an instance is replaced. etcd keeps
	// every one of them in memory, since it is never compacted.
	maxRevision = 20_000
	// resetPatience bounds a reset, after which a new instance is the quicker way.
	resetPatience = 30 * time.Second
	ownServiceKey = "/registry/services/specs/default/kubernetes"
)

// A state is what a server stores, and the kinds that it serves.
type state struct {
	snapshot
	resources []Resource
}

// recordInitial notes the state to which resets return. It fails if the server is still writing.
func (in *instance) recordInitial(ctx context.Context) (err error) {
	if in.initial.resources, err = in.client.resources(ctx); err != nil {
		return finalError{err}
	}
	if in.initial.snapshot, err = in.etcd.read(ctx); err != nil {
		return err
	}
	return in.checkClean(ctx)
}

// reset undoes every write since start-up. It writes to etcd itself, where no finalizer,
// webhook or unserved kind can keep an object. The API server follows etcd, as it would
// follow the writes of a second server.
func (in *instance) reset(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, resetPatience)
	defer cancel()
	var custom struct{ Items []definition }
	if err := in.client.Get(ctx, definitions.Path("", ""), &custom); err != nil {
		return err
	}
	// The server's own controllers may answer a restore with further writes.
	return in.await(ctx, "the reset", func(ctx context.Context) error {
		if err := in.restore(ctx); err != nil {
			return err
		}
		if err := in.checkForgotten(ctx, custom.Items); err != nil {
			return err
		}
		return in.checkClean(ctx)
	})
}

// restore puts each key back as it was.
func (in *instance) restore(ctx context.Context) error {
	now, err := in.etcd.read(ctx)
	if err != nil {
		return err
	}
	if now.revision > maxRevision {
		return finalError{errors.New("etcd's history is too long")}
	}
	// The server could see its Service come back before the Service's IPAddress. It would then
	// write an Event, at a time that nothing tells, and so perhaps to the next user.
	if now.values[ownServiceKey] != in.initial.values[ownServiceKey] {
		return finalError{errors.New("the Service kubernetes has changed")}
	}
	return forEach(in.initial.differences(now), func(key string) error {
		if value, ok := in.initial.values[key]; ok {
			return in.etcd.put(ctx, key, value)
		}
		return in.etcd.remove(ctx, key)
	})
}

// differences lists the keys that only one snapshot has, or whose values differ.
func (s snapshot) differences(other snapshot) []string {
	var keys []string
	for key, value := range s.values {
		if otherValue, ok := other.values[key]; !ok || otherValue != value {
			keys = append(keys, key)
		}
	}
	for key := range other.values {
		if _, ok := s.values[key]; !ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// checkForgotten fails while the server still serves or advertises a kind that it has gained.
func (in *instance) checkForgotten(ctx context.Context, custom []definition) error {
	for _, d := range custom {
		for _, r := range d.served() {
			if err := in.client.Get(ctx, r.Path("", ""), nil); !hasCode(err, http.StatusNotFound) && !slices.Contains(in.initial.resources, r) {
				return fmt.Errorf("%s is still served", r.Name())
			}
		}
	}
	resources, err := in.client.resources(ctx)
	if err == nil && !slices.Equal(resources, in.initial.resources) {
		err = errors.New("discovery lists other kinds than at the start")
	}
	return err
}

// checkClean fails unless etcd holds the initial keys. The server has no cache that could lag behind.
func (in *instance) checkClean(ctx context.Context) error {
	now, err := in.etcd.read(ctx)
	if err != nil {
		return err
	}
	if keys := in.initial.differences(now); len(keys) > 0 {
		return fmt.Errorf("the server has written %s", keys[0])
	}
	return nil
}
