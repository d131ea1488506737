package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"os"
)

// The kernel reports nothing when it queues a fragment. The evidence is that the memory
// which a namespace spends on reassembly has grown.

// fragmentMemory returns the bytes that the namespace's reassembly queues hold.
func (n *namespace) fragmentMemory() (total int, err error) {
	err = n.Do(func() error {
		for file, label := range map[string]string{"sockstat": "FRAG:", "sockstat6": "FRAG6:"} {
			text, err := os.ReadFile("/proc/thread-self/net/" + file)
			if err != nil {
				return err
			}
			var queues, memory int
			_, line, _ := bytes.Cut(text, []byte(label))
			if _, err := fmt.Sscanf(string(line), " inuse %d memory %d", &queues, &memory); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
			total += memory
		}
		return nil
	})
	if err != nil {
		return 0, fmt.Errorf("read the reassembly queues: %w", err)
	}
	return total, nil
}

// FragmentPassed tells the cluster that a reassembly queue may have changed.
func (c *Cluster) FragmentPassed() { c.fragmentsMeasured = false }

// measureFragments notes what the reassembly queues hold, for KeepsFragment to compare with.
func (c *Cluster) measureFragments() error {
	if c.fragmentsMeasured {
		return nil
	}
	c.fragmentsMeasured = true
	for n := range c.reassembling {
		memory, err := n.fragmentMemory()
		if err != nil {
			return err
		}
		c.reassembling[n] = memory
	}
	return nil
}

// KeepsFragment reports whether an endpoint has queued a fragment since ArmForCrafted.
// Nothing can empty such a queue, so its namespace is then never reused.
func (c *Cluster) KeepsFragment(at Endpoint) (bool, error) {
	n, machine := c.internet.namespace, (*Machine)(nil)
	switch at := at.(type) {
	case *Machine:
		n, machine = at.namespace, at
	case *Sandbox:
		n, machine = at.slot.namespace, at.machine
	}
	memory, err := n.fragmentMemory()
	before, known := c.reassembling[n]
	if err != nil || memory <= before {
		return false, err
	}
	if !known {
		c.reassembling[n] = 0
	}
	if c.FragmentPassed(); machine != nil {
		machine.tainted = true
	}
	return true, nil
}

// renewInternet replaces an internet that has queued a fragment.
func (c *Cluster) renewInternet() error {
	if _, kept := c.reassembling[c.internet.namespace]; !kept {
		return nil
	}
	if err := errors.Join(c.underlay.unplug(c.internet.uplink), c.internet.close()); err != nil {
		return err
	}
	return c.buildInternet()
}
