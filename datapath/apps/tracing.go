package apps

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// tracingHook is the link of one tracing program.
type tracingHook struct {
	node *Node
	link *pinnedLink
}

// releaseLimit bounds the wait for the kernel to let go of a link that was unpinned.
const releaseLimit = 2 * time.Second

func (h *tracingHook) set(members []*attachment) error {
	if len(members) == 0 {
		return h.link.release()
	}
	if h.link != nil && h.audit(members) == nil {
		return nil
	}
	l, err := h.node.trace(members[0])
	// Tracing links end in the background, and till then the program counts as attached.
	for start := time.Now(); (errors.Is(err, unix.EEXIST) || errors.Is(err, unix.EBUSY)) && time.Since(start) < releaseLimit; {
		awaitPackets()
		l, err = h.node.trace(members[0])
	}
	next, err := h.node.pinLink(l, err)
	if err != nil {
		return err
	}
	old := h.link
	if h.link = next; old == nil {
		return nil
	}
	return old.release()
}

func (h *tracingHook) audit(members []*attachment) error {
	return compareLinks([]*pinnedLink{h.link}, members)
}

func (h *tracingHook) pinned() []*pins { return []*pins{&h.link.pins} }

func (n *Node) trace(a *attachment) (link.Link, error) {
	switch at := a.key.Point; a.hook.Type {
	case Tracepoint:
		return attachTracepoint(at.Tracepoint, a.program)
	case Kprobe, Kretprobe:
		attach := link.Kprobe
		if a.hook.Type == Kretprobe {
			attach = link.Kretprobe
		}
		l, err := attach(at.Function, a.program, &link.KprobeOptions{Offset: at.Offset})
		if errors.Is(err, fs.ErrNotExist) {
			// The library's message has a random name in it.
			return nil, fmt.Errorf("the kernel has no function %s", at.Function)
		}
		return l, err
	case Uprobe, Uretprobe:
		return n.attachUprobe(a)
	default:
		return link.AttachTracing(link.TracingOptions{Program: a.program})
	}
}

func (n *Node) attachUprobe(a *attachment) (link.Link, error) {
	at := a.key.Point
	executable, err := link.OpenExecutable(n.resolve(at.Target))
	if err != nil {
		return nil, withoutPath(err)
	}
	options := &link.UprobeOptions{Offset: at.Offset}
	if at.Function == "" {
		options = &link.UprobeOptions{Address: at.Offset}
	}
	// This process plays every pod, and a pod's link must reach no other.
	if at.Sandbox != "" {
		options.PID = os.Getpid()
	}
	if a.hook.Type == Uretprobe {
		return executable.Uretprobe(at.Function, a.program, options)
	}
	return executable.Uprobe(at.Function, a.program, options)
}

var tracepointName = regexp.MustCompile(`^[\w-]+/\w+$`)

// attachTracepoint is link.Tracepoint for a machine that has not mounted tracefs.
func attachTracepoint(name string, program *ebpf.Program) (link.Link, error) {
	if !tracepointName.MatchString(name) {
		return nil, errors.New("want GROUP/NAME, such as skb/kfree_skb")
	}
	id, err := tracepointID(name)
	if err != nil {
		return nil, err
	}
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_TRACEPOINT, Config: id, Sample: 1}
	attr.Size = uint32(unsafe.Sizeof(attr))
	event, err := unix.PerfEventOpen(&attr, -1, 0, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("open a perf event: %w", err)
	}
	defer unix.Close(event)
	return link.AttachRawLink(link.RawLinkOptions{Target: event, Program: program, Attach: ebpf.AttachPerfEvent})
}

// tracepointID reads a tracefs that is mounted nowhere.
func tracepointID(name string) (uint64, error) {
	config, err := unix.Fsopen("tracefs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, fmt.Errorf("open tracefs: %w", err)
	}
	defer unix.Close(config)
	if err := unix.FsconfigCreate(config); err != nil {
		return 0, fmt.Errorf("create tracefs: %w", err)
	}
	root, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("mount tracefs: %w", err)
	}
	defer unix.Close(root)
	text, err := os.ReadFile(fmt.Sprintf("/proc/self/fd/%d/events/%s/id", root, name))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errors.New("the kernel has no such tracepoint")
	} else if err != nil {
		return 0, withoutPath(err)
	}
	return strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
}
