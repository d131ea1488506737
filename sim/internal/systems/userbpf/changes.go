package userbpf

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
)

// Maps are copied before every packet, so larger ones are left out. Reading a hash
// takes time for each entry that it has room for.
const (
	mostEntriesWatched = 1024
	mostRoomWatched    = 1 << 16
	mostBytesWatched   = 1024
)

// changeWatch tells what a packet changed in an object that records no reasons.
type changeWatch struct {
	loaded    *loaded
	maps      map[string]mapWatch
	variables map[string]variableWatch
	// tooLarge has the maps that could not be copied before this packet.
	tooLarge map[string]bool
}

func newChangeWatch(l *loaded) *changeWatch {
	w := &changeWatch{l, map[string]mapWatch{}, map[string]variableWatch{}, map[string]bool{}}
	for name, m := range l.maps {
		room := uint32(mostRoomWatched)
		if m.layout.fixed {
			room = mostEntriesWatched
		}
		if m.layout.writtenByPrograms && m.MaxEntries() <= room && m.ValueSize() <= mostBytesWatched && !isSection(name) {
			w.maps[name] = watchMap(m, mostEntriesWatched)
		}
	}
	for name, v := range l.collection.Variables {
		if !v.ReadOnly() && v.Size() <= mostBytesWatched {
			w.variables[name] = watchVariable(v)
		}
	}
	return w
}

// isSection reports whether a map is one that holds global variables, such as .bss.
func isSection(name string) bool { return strings.HasPrefix(name, ".") }

func (w *changeWatch) start() error {
	for name, m := range w.maps {
		err := m.start()
		if w.tooLarge[name] = errors.Is(err, errTooLarge); err != nil && !w.tooLarge[name] {
			return err
		}
	}
	for _, v := range w.variables {
		if err := v.start(); err != nil {
			return err
		}
	}
	return nil
}

// changes leaves out what cannot be read now, since they only add to the account of a drop.
func (w *changeWatch) changes() (all []kernel.MapChange) {
	for _, name := range slices.Sorted(maps.Keys(w.maps)) {
		if w.tooLarge[name] {
			continue
		}
		m := w.loaded.maps[name]
		changes, _ := w.maps[name].changes()
		for _, c := range changes {
			all = append(all, kernel.MapChange{
				Name: name, Key: ctype.Format(m.layout.key, c.key).String(), Before: m.formatCopy(c.key, c.before), After: m.formatCopy(c.key, c.after),
			})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.variables)) {
		v, t := w.variables[name], w.loaded.object.variableType(name)
		if changed, err := v.changed(); changed && err == nil {
			all = append(all, kernel.MapChange{Name: name, Before: ctype.Format(t, v.before).String(), After: ctype.Format(t, v.after).String()})
		}
	}
	return all
}

// formatCopy shows a value of a snapshot, or nothing for nil.
func (m *liveMap) formatCopy(key, value []byte) string {
	if value == nil {
		return ""
	}
	if m.layout.perCPU {
		value = m.total(key, slices.Collect(slices.Chunk(value, len(value)/ebpf.MustPossibleCPU())))
	}
	return ctype.Format(m.layout.value, value).String()
}
