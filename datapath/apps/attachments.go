package apps

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// attachment is a row of Attachments. A Put makes a new one.
type attachment struct {
	Attachment
	key     AttachmentKey
	hook    hookKey
	site    site
	load    *load
	program *ebpf.Program
	proceed uint32
}

// runOrder depends on the rows alone, and never on which came first.
func runOrder(a, b *attachment) int {
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), a.key.Compare(b.key))
}

// hookKey is where programs run one after the other.
type hookKey struct {
	Type Type
	Point
	// alone is set for tracing types, where programs know nothing of each other.
	alone AttachmentKey
}

type hook interface {
	// set makes the hook run just these programs, in order. No packet gets past
	// one that stays. With none, the hook is left holding nothing.
	set(members []*attachment) error
	// audit asks the kernel whether the hook runs just these.
	audit(members []*attachment) error
	pinned() []*pins
}

// site is an interface, as the kernel knows it.
type site struct {
	ns    kernel.Netns
	index int
	veth  bool
}

type attachmentTable struct{ *Node }

func (t attachmentTable) Get(key AttachmentKey) (Attachment, error) {
	if err := t.dropLost(); err != nil {
		return Attachment{}, err
	}
	if a := t.attachments[key]; a != nil {
		return a.Attachment, nil
	}
	return Attachment{}, seam.ErrNotFound
}

func (t attachmentTable) List() (rows []seam.Row[AttachmentKey, Attachment], _ error) {
	if err := t.dropLost(); err != nil {
		return nil, err
	}
	for key, a := range t.attachments {
		rows = append(rows, seam.Row[AttachmentKey, Attachment]{Key: key, Value: a.Attachment})
	}
	seam.SortRows(rows)
	return rows, nil
}

func (t attachmentTable) Put(key AttachmentKey, value Attachment) error {
	if err := t.dropLost(); err != nil {
		return err
	}
	if _, linked := t.machine.Interface(key.Sandbox); key.Sandbox != "" && !linked {
		return fmt.Errorf("attach %s: the sandbox's link: %w", key, seam.ErrNotFound)
	}
	err := t.attach(key, value)
	if err != nil {
		err = RefusedError{fmt.Errorf("attach %s: %w", key, err)}
	}
	if t.observer != nil {
		t.observer.Attached(key, err)
	}
	return err
}

func (t attachmentTable) Delete(key AttachmentKey) error {
	return t.detachAll(func(a *attachment) bool { return a.key == key })
}

func (n *Node) attach(key AttachmentKey, value Attachment) error {
	a, err := n.newAttachment(key, value)
	if err != nil {
		return err
	}
	if old := n.attachments[key]; old != nil && old.hook != a.hook {
		return fmt.Errorf("it is attached as %s", old.hook.Type)
	}
	h := n.hooks[a.hook]
	if h == nil {
		h = n.newHook(a)
	}
	members := append(n.members(a.hook, func(o *attachment) bool { return o.key == key }), a)
	slices.SortFunc(members, runOrder)
	if err := h.set(members); err != nil {
		return cmp.Or(lacks(a.hook.Type), err)
	}
	n.hooks[a.hook], n.attachments[key] = h, a
	return n.tellDatapath()
}

func (n *Node) newAttachment(key AttachmentKey, value Attachment) (_ *attachment, err error) {
	l := n.loads[LoadKey{key.App, value.Load}]
	if l == nil {
		return nil, errors.New("the application is not loaded")
	}
	i := slices.IndexFunc(l.Programs, func(p Program) bool { return p.Name == key.Program })
	if i < 0 {
		return nil, errors.New("the program is not loaded")
	}
	a := &attachment{Attachment: value, key: key, load: l, program: l.objects.Programs[key.Program]}
	a.hook = hookKey{Type: l.Programs[i].Type, Point: key.Point}
	if !a.hook.Type.Network() {
		a.hook.alone = key
		return a, nil
	}
	a.hook.Point = Point{Sandbox: key.Sandbox, Interface: key.Interface}
	if a.hook.Type != XDP {
		a.hook.Direction = cmp.Or(key.Direction, ingress)
	}
	if a.proceed, err = ProceedMask(a.hook.Type, value.ProceedOn); err != nil {
		return nil, err
	}
	a.site, err = n.findSite(key.Point)
	return a, err
}

const (
	ingress  = "ingress"
	loopback = "lo"
)

// findSite knows only the names that do not depend on a machine's past.
func (n *Node) findSite(p Point) (site, error) {
	ns, own := kernel.Netns(n.machine), kernel.Uplink
	if sandbox, ok := n.machine.Sandbox(p.Sandbox); ok {
		ns, own = sandbox, kernel.PodInterface
	}
	if p.Interface != own && p.Interface != loopback {
		return site{}, fmt.Errorf("no interface %q: want %s or %s", p.Interface, own, loopback)
	}
	found, err := ns.Netlink().LinkByName(p.Interface)
	if err != nil {
		return site{}, fmt.Errorf("find interface %s: %w", p.Interface, err)
	}
	return site{ns, found.Attrs().Index, found.Type() == "veth"}, nil
}

func (n *Node) newHook(a *attachment) hook {
	switch a.hook.Type {
	case XDP:
		return &xdpHook{node: n, site: a.site}
	case TC:
		return &tcHook{node: n, site: a.site, ingress: a.hook.Direction == ingress}
	case TCX:
		return newTCXHook(n, a.site, a.hook.Direction == ingress)
	default:
		return &tracingHook{node: n}
	}
}

// members returns what runs on a hook, in order.
func (n *Node) members(key hookKey, except func(*attachment) bool) (members []*attachment) {
	for _, a := range n.attachments {
		if a.hook == key && (except == nil || !except(a)) {
			members = append(members, a)
		}
	}
	slices.SortFunc(members, runOrder)
	return members
}

func (n *Node) detachAll(doomed func(*attachment) bool) error {
	if len(n.attachments) == 0 {
		return nil
	}
	var errs []error
	for _, a := range n.attachments {
		if !doomed(a) {
			continue
		}
		rest := n.members(a.hook, doomed)
		if err := n.hooks[a.hook].set(rest); err != nil {
			errs = append(errs, fmt.Errorf("detach %s: %w", a.key, err))
			continue
		}
		for key, o := range n.attachments {
			if o.hook == a.hook && doomed(o) {
				delete(n.attachments, key)
			}
		}
		if len(rest) == 0 {
			delete(n.hooks, a.hook)
		}
	}
	return errors.Join(append(errs, n.tellDatapath())...)
}
