package datapath

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/datapath/probing"
	"github.com/netchurn/netchurn/internal/tc"
	"github.com/netchurn/netchurn/kernel"
)

// Priority is that of the datapath's clsact filters. It is late, so that
// applications run first.
const Priority = 50000

// PinFolder is the folder under the machine's PinDir that holds the datapath's maps.
const PinFolder = "datapath"

// Node is the datapath of one machine. Get it with kernel.Load(m, datapath.Load).
type Node struct {
	clusterTables
	srv6Tables
	gatewayTables

	machine  kernel.Machine
	tracer   probing.Tracer
	tracing  probing.Tracing
	objects  bpf.DatapathObjects
	settings bpf.DatapathSettings
	// resets each empty one table.
	resets []func() error
}

var _ interface {
	kernel.Resident
	kernel.Plugger
	probing.Reporter
} = (*Node)(nil)

// Load loads the programs and attaches them to the uplink, in place of any
// earlier ones. It adopts the maps that those pinned, but for any whose layout
// has changed since.
func Load(m kernel.Machine) (*Node, error) {
	tracer, ok := m.(probing.Tracer)
	if !ok {
		return nil, fmt.Errorf("load the datapath: a %T does not trace probes", m)
	}
	n := &Node{machine: m, tracer: tracer, tracing: tracer.Tracing()}
	if err := n.loadObjects(); err != nil {
		return nil, fmt.Errorf("load the datapath: %w", err)
	}
	n.openClusterTables()
	n.openSRv6Tables()
	n.openGatewayTables()
	if err := n.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the datapath: %w", err), n.Close())
	}
	return n, nil
}

func (n *Node) loadObjects() error {
	spec := embedded().spec.Copy()
	for name, m := range spec.Maps {
		if m.Type == ebpf.Hash {
			m.MaxEntries = maxEntries(name, n.machine.Capacity())
		}
	}
	dir := filepath.Join(n.machine.PinDir(), PinFolder)
	if err := preparePins(dir, spec, embedded().layouts); err != nil {
		return err
	}
	spec.Maps[bpf.DatapathMapProbeEvents].MaxEntries = n.tracing.Events.MaxEntries()
	return spec.LoadAndAssign(&n.objects, &ebpf.CollectionOptions{
		Maps: ebpf.MapOptions{PinPath: dir},
		MapReplacements: map[string]*ebpf.Map{
			bpf.DatapathMapProbeEvents: n.tracing.Events,
			bpf.DatapathMapProbeStates: n.tracing.State,
		},
	})
}

func (n *Node) start() error {
	uplink, ok := n.machine.Interface(kernel.Uplink)
	if !ok {
		return errors.New("the machine has no uplink")
	}
	if err := n.objects.Settings.Lookup(uint32(0), &n.settings); err != nil {
		return fmt.Errorf("read settings: %w", err)
	}
	settings := n.settings
	settings.Source = n.tracing.Source
	settings.Uplink, settings.ToGateway = uint32(uplink.Index), toPeer(uplink)
	if err := errors.Join(n.writeSettings(settings), n.Readdress(), n.relinkAll(), n.adoptPorts()); err != nil {
		return err
	}
	return errors.Join(
		n.attach(uplink.Index, netlink.HANDLE_MIN_EGRESS, bpf.DatapathProgToUplink, n.objects.ToUplink),
		n.attach(uplink.Index, netlink.HANDLE_MIN_INGRESS, bpf.DatapathProgFromUplink, n.objects.FromUplink))
}

func (n *Node) writeSettings(settings bpf.DatapathSettings) error {
	if settings == n.settings {
		return nil
	}
	if err := n.objects.Settings.Put(uint32(0), &settings); err != nil {
		return fmt.Errorf("write settings: %w", err)
	}
	n.settings = settings
	return nil
}

// Readdress tells the programs the machine's present addresses.
func (n *Node) Readdress() error {
	settings, a := n.settings, n.machine.Addresses()
	settings.Own = [...]bpf.DatapathAddr{toAddr(a.IP), toAddr(a.IPv6), toAddr(a.RouterIP)}
	return n.writeSettings(settings)
}

// SetIPsec says whether cluster traffic between nodes must be encrypted. Reset
// turns it off.
func (n *Node) SetIPsec(on bool) error {
	settings := n.settings
	settings.Ipsec = flag(on)
	return n.writeSettings(settings)
}

// SetPodXDP says whether some pod has an XDP program. Tenants' packets then cross
// the veth, and do not jump it.
func (n *Node) SetPodXDP(on bool) error {
	settings := n.settings
	settings.PodXdp = flag(on)
	return n.writeSettings(settings)
}

// Plug attaches from_pod to the node's end of a pod's link.
func (n *Node) Plug(iface kernel.Interface) error {
	return n.attach(iface.Index, netlink.HANDLE_MIN_INGRESS, bpf.DatapathProgFromPod, n.objects.FromPod)
}

// AttachDecrypted treats every Ethernet frame that arrives on an interface of the
// machine as decrypted. It adds a clsact qdisc if there is none.
func (n *Node) AttachDecrypted(ifindex int) error {
	err := n.machine.Netlink().QdiscAdd(tc.Clsact(ifindex))
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("add clsact for decrypted packets: %w", err)
	}
	return n.attach(ifindex, netlink.HANDLE_MIN_INGRESS, bpf.DatapathProgFromDecrypt, n.objects.FromDecrypt)
}

func (n *Node) attach(ifindex int, hook uint32, name string, program *ebpf.Program) error {
	if err := n.tracer.ReplaceFilter(tc.Filter(ifindex, hook, Priority, name, program)); err != nil {
		return fmt.Errorf("attach %s: %w", name, err)
	}
	return nil
}

// Programs returns the loaded programs, for tests to run. The node owns them.
func (n *Node) Programs() bpf.DatapathPrograms { return n.objects.DatapathPrograms }

// Reset empties every table, and turns IPsec off.
func (n *Node) Reset() error {
	err := n.SetIPsec(false)
	for _, reset := range n.resets {
		err = errors.Join(err, reset())
	}
	if err != nil {
		return fmt.Errorf("reset the datapath: %w", err)
	}
	return nil
}

// Close releases the descriptors. Attached programs and pinned maps go on
// forwarding.
func (n *Node) Close() error { return n.objects.Close() }
