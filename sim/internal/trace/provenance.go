package trace

import (
	"cmp"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/content"
)

// Item names a row of a node's table, or an API object, which has no Node. With no Key it
// is the whole table or kind.
type Item struct {
	Node   string  `json:"node,omitempty"`
	Target ref.Ref `json:"target"`
	Key    string  `json:"key,omitempty"`
}

// ItemOn names what a process on a node reads or writes.
func ItemOn(node string, target ref.Ref, key string) Item {
	if target.Kind != ref.KindTable {
		node = ""
	}
	return Item{node, target, key}
}

// Item is what the event is about, if its Target is a table or a kind.
func (e *Event) Item() Item { return ItemOn(e.Node, e.Target, e.Key) }

// IsRow is false of an object.
func (i Item) IsRow() bool { return i.Target.Kind == ref.KindTable }

// Whole is the item's table or kind.
func (i Item) Whole() Item { return Item{Node: i.Node, Target: i.Target} }

func (i Item) String() string {
	if i.Key == "" {
		return i.Target.Name
	}
	return (&Event{Target: i.Target, Key: i.Key}).Subject()
}

// Compare orders by node, target and key.
func (i Item) Compare(o Item) int {
	return cmp.Or(cmp.Compare(i.Node, o.Node), i.Target.Compare(o.Target), cmp.Compare(i.Key, o.Key))
}

// Provenance says what a write came from, besides its Cause, and what it changed.
type Provenance struct {
	// Events asked for the same work while it was queued.
	Events []int `json:"events,omitempty"`
	// Reads were made since the writer took up the Cause, or last wrote for it.
	Reads []Reading `json:"reads,omitempty"`
	// Changed names the fields that differ from before the write.
	Changed []string `json:"changed,omitempty"`
}

// Reading is one read, from the kernel, the API or a cache.
type Reading struct {
	Item
	// Saw is the last write to the item that the reader was shown, or for a cache its watch
	// event. It is 0 if there was none.
	Saw    int  `json:"saw,omitempty"`
	Cached bool `json:"cached,omitempty"`
}

// Version is what an item held from an event on. That event is a write to the item, or else
// one that made the kernel drop or keep it, such as a boot.
type Version struct {
	Event int
	content.Content
}

// Ledger has every version of each row and object.
type Ledger struct {
	// Versions are oldest first.
	Versions map[Item][]Version
	// Next is what the coming write came from. A back end sets it just before that write.
	Next Provenance
	// latest has the last write to each table and kind.
	latest map[Item]int
}

// NewLedger makes one in which nothing exists.
func NewLedger() *Ledger { return &Ledger{Versions: map[Item][]Version{}, latest: map[Item]int{}} }

// Current is the item's last version, which is zero if it has had none.
func (l *Ledger) Current(item Item) (last Version) {
	if versions := l.Versions[item]; len(versions) > 0 {
		last = versions[len(versions)-1]
	}
	return last
}

// Read is a reading of an item as it is now.
func (l *Ledger) Read(item Item) Reading {
	if item.Key == "" {
		return Reading{Item: item, Saw: l.latest[item]}
	}
	return Reading{Item: item, Saw: l.Current(item).Event}
}

// Set adds a version.
func (l *Ledger) Set(item Item, event int, c content.Content) {
	l.Versions[item], l.latest[item.Whole()] = append(l.Versions[item], Version{event, c}), event
}
