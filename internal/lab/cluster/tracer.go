package cluster

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"

	bpf "github.com/netchurn/netchurn/bpf/probe"
	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/kernel"
)

// tracer owns the programs and maps of bpf/probe/probe.c.
type tracer struct {
	objects bpf.ProbeObjects
	types   *btf.Cache
	// consumed is nil until it is needed.
	freed, consumed link.Link
	ring            *ringbuf.Reader
	record          ringbuf.Record
	page            []byte
	state           *bpf.ProbeProbeState
	reasons         map[uint32]string

	places map[uint16]*namespace
	lastID uint16
	// watcher, if set, is told of the namespaces that come and go.
	watcher NamespaceWatcher

	probes uint32
	events []Event
	// onFrame, if set, is told of every frame.
	onFrame func(kernel.Hop)
	// err is the first failure while collecting events.
	err error
}

func newTracer() (*tracer, error) {
	t := &tracer{types: btf.NewCache(), places: map[uint16]*namespace{}}
	if err := t.load(); err != nil {
		return nil, errors.Join(err, t.close())
	}
	return t, nil
}

func (t *tracer) load() (err error) {
	types := t.types
	if err = bpf.LoadProbeObjects(&t.objects, &ebpf.CollectionOptions{Cache: types}); err != nil {
		return fmt.Errorf("load the probe programs: %w", err)
	}
	if t.reasons, err = features.KernelReasons(types); err != nil {
		return fmt.Errorf("read the kernel's drop reasons: %w", err)
	}
	t.page, err = unix.Mmap(t.objects.ProbeStates.FD(), 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("map the probe state: %w", err)
	}
	t.state = (*bpf.ProbeProbeState)(unsafe.Pointer(&t.page[0]))
	if t.ring, err = ringbuf.NewReader(t.objects.ProbeEvents); err != nil {
		return fmt.Errorf("open the event ring: %w", err)
	}
	t.ring.SetDeadline(time.Unix(1, 0))
	if t.freed, err = link.AttachTracing(link.TracingOptions{Program: t.objects.ObserveFreed}); err != nil {
		return fmt.Errorf("attach to kfree_skb: %w", err)
	}
	return nil
}

// KernelTypes spares those who load more programs the cost of reading the kernel's BTF again.
func (c *Cluster) KernelTypes() *btf.Cache { return c.tracer.types }

func (t *tracer) close() error {
	var errs []error
	for _, l := range []link.Link{t.freed, t.consumed} {
		if l != nil {
			errs = append(errs, l.Close())
		}
	}
	if t.ring != nil {
		errs = append(errs, t.ring.Close())
	}
	if t.page != nil {
		t.state = &bpf.ProbeProbeState{}
		errs = append(errs, unix.Munmap(t.page))
	}
	return errors.Join(append(errs, t.objects.Close())...)
}

// register numbers a namespace. Numbers go round, because a namespace's
// filters run for a moment after it is closed.
func (t *tracer) register(n *namespace) error {
	if len(t.places) == math.MaxUint16 {
		return fmt.Errorf("a cluster holds at most %d namespaces", math.MaxUint16)
	}
	for t.lastID++; t.lastID == 0 || t.places[t.lastID] != nil; {
		t.lastID++
	}
	if err := t.objects.Places.Put(n.cookie, uint32(t.lastID)); err != nil {
		return fmt.Errorf("trace a namespace: %w", err)
	}
	n.id, t.places[t.lastID] = t.lastID, n
	if t.watcher != nil {
		t.watcher.Opened(n)
	}
	return nil
}

func (t *tracer) unregister(n *namespace) error {
	if n.id == 0 {
		return nil
	}
	if t.watcher != nil {
		t.watcher.Closing(n)
	}
	delete(t.places, n.id)
	return t.objects.Places.Delete(n.cookie)
}
