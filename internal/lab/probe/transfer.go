package probe

import (
	"bytes"
	"errors"
	"fmt"
	"time"
)

const (
	// period is prime, so a misplaced segment shows whatever its size.
	period = 65521
	// interruptions is how often a transfer calls back.
	interruptions = 10
)

// Transfer sends size bytes over a new TCP connection, untraced, and verifies
// them. It calls during, which may be nil and must not probe, about ten times
// while data is in flight. It fails if nothing arrives for Limit.
func (p *Prober) Transfer(s Send, size int, during func(received int) error) error {
	s.Protocol = TCP
	if err := s.complete(); err != nil {
		return err
	}
	if size < 0 {
		return fmt.Errorf("size %d is negative", size)
	}
	// As a flow, it is closed if during removes one of its ends.
	const name = "\x00transfer"
	f := newFlow(s)
	defer func() {
		f.close()
		delete(p.flows, name)
	}()
	fate, err := p.connect(s, f)
	p.finish()
	if err != nil {
		return fmt.Errorf("connect: %w", err)
	}
	if fate != nil {
		return fmt.Errorf("connect: dropped at %s: %s", fate.Place, fate.Reason)
	}
	p.flows[name] = f
	t := transfer{Prober: p, flow: f, size: size, during: during, pattern: make([]byte, 2*period)}
	for i := range t.pattern {
		t.pattern[i] = byte(i % period * 251 >> 4)
	}
	err = t.run()
	f.close()
	return errors.Join(err, p.drain())
}

// drain lets what is still on its way come to an end.
func (p *Prober) drain() (err error) {
	defer p.cluster.Unobserved()
	deadline := time.Now().Add(p.Limit)
	for moved := true; moved && err == nil && time.Now().Before(deadline); {
		moved, err = p.cluster.Pump(0)
	}
	return err
}

type transfer struct {
	*Prober
	flow    *flow
	pattern []byte
	during  func(received int) error

	size, sent, received, calls int
}

func (t *transfer) run() error {
	var wait time.Duration
	for progress := time.Now(); t.received < t.size; {
		before := t.received
		if err := t.send(); err != nil {
			return err
		}
		if _, err := t.cluster.Pump(wait); err != nil {
			return err
		}
		if err := t.receive(); err != nil {
			return err
		}
		if wait = time.Millisecond; t.received > before {
			wait, progress = 0, time.Now()
		} else if time.Since(progress) > t.Limit {
			return fmt.Errorf("the transfer stalled after %d of %d bytes", t.received, t.size)
		}
	}
	return nil
}

func (t *transfer) send() error {
	// Sending stays close behind receiving, so that the calls are spread out.
	const window = 2 * period
	chunk := min(period, t.size-t.sent, t.size/interruptions+1, t.received+window-t.sent)
	n, err := t.flow.client.conn.write(t.pattern[t.sent%period:][:chunk])
	if err != nil {
		return fmt.Errorf("send: %w", err)
	}
	t.sent += n
	if t.during == nil || n == 0 || t.calls*t.size >= t.sent*interruptions {
		return nil
	}
	t.calls++
	if err := t.during(t.received); err != nil {
		return err
	}
	if !t.flow.client.conn.isOpen() || !t.flow.server.conn.isOpen() {
		return errors.New("an end of the transfer is gone")
	}
	return nil
}

func (t *transfer) receive() error {
	data, err := t.flow.server.conn.read(t.buffer[:period])
	if err != nil {
		return fmt.Errorf("read: %w", err)
	}
	if !bytes.HasPrefix(t.pattern[t.received%period:], data) {
		return fmt.Errorf("the bytes after the first %d are not those that were sent", t.received)
	}
	t.received += len(data)
	return nil
}
