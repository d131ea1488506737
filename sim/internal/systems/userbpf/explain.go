package userbpf

import (
	"errors"

	"github.com/netchurn/netchurn/kernel"
)

func (r *resident) BeforeProbe() (err error) {
	l := r.loaded
	for _, w := range l.witnesses {
		err = errors.Join(err, w.lower())
	}
	if l.recorder != nil {
		return errors.Join(err, l.recorder.start())
	}
	return errors.Join(err, l.changes.start())
}

// Explain gives bpf/PROGRAM, and adds /REASON if the object has recorded one.
func (r *resident) Explain(drop kernel.Drop) (reason string, ok bool) {
	l, to := r.loaded, r.links[drop.Index]
	hook := map[string]string{"TC_INGRESS": hookIngress, "TC_EGRESS": hookEgress}[drop.Reason]
	if w := l.witnesses[to]; hook == "" && w != nil && w.raised() {
		hook = hookXDP
	}
	program := l.object.attachedAt(to, hook)
	if program == "" || drop.Sandbox != "" {
		return "", false
	}
	if reason = reasonPrefix + program; l.recorder == nil || !l.object.record.writers[program] {
		return reason, true
	}
	numbers, err := l.recorder.recorded()
	r.unread = errors.Join(r.unread, err)
	if name := l.object.record.nameOf(numbers); name != "" {
		reason += "/" + name
	}
	return reason, true
}

func (r *resident) Changes() []kernel.MapChange {
	if r.loaded.changes == nil {
		return nil
	}
	return r.loaded.changes.changes()
}

func (r *resident) AfterProbe() (err error) {
	if err, r.unread = r.unread, nil; r.loaded.recorder != nil {
		err = errors.Join(err, r.loaded.recorder.stop())
	}
	return err
}
