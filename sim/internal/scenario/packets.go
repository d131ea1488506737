package scenario

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Send sends from a real socket.
type Send struct {
	is `yaml:"-"`
	// From is a pod, a node or the internet.
	From     ref.Ref        `yaml:"-"`
	To       sim.Address    `yaml:"to" help:"A pod, a node, internet or an address."`
	Family   int            `yaml:"family" help:"4 or 6."`
	Protocol string         `yaml:"protocol" enum:"udp|tcp|icmp"`
	Port     uint16         `yaml:"port" min:"1"`
	SrcPort  uint16         `yaml:"srcPort" min:"1"`
	Flow     string         `yaml:"flow" help:"Keeps the sockets open, under this name, for later steps."`
	Close    bool           `yaml:"close" help:"Ends the flow."`
	Size     int            `yaml:"size" min:"1" max:"65000" help:"Bytes of payload."`
	Reply    bool           `yaml:"reply,asserts" help:"The answer must arrive as well."`
	Written  *yamldoc.Value `yaml:"expect,asserts"`
	Expect   Expect         `yaml:"-"`
}

// InjectOptions holds the options of inject.
type InjectOptions struct {
	Packet *yamldoc.Value `yaml:"packet" help:"Layers, outermost first."`
	Pcap   string         `yaml:"pcap" help:"A pcap or pcapng file. Each of its packets is held to expect."`
	Expect *yamldoc.Value `yaml:"expect,asserts"`
}

// Inject makes crafted or captured packets arrive on a node's uplink.
type Inject struct {
	is       `yaml:"-"`
	Node     string
	Spec     *packet.Spec
	Captured []*packet.Packet
	Expect   Expect
}

// Probe sends between all pods.
type Probe struct {
	is `yaml:"-"`
}

func (p *parser) send(subject, options *yamldoc.Value) (_ Action, err error) {
	s := &Send{From: ref.Internet}
	if subject.Text != kernel.Internet {
		kinds := []string{seam.KindPod}
		if strings.Contains(subject.Text, "/") {
			kinds = append(kinds, seam.KindNode)
		}
		if s.From, err = p.object(subject, kinds...); err != nil {
			return nil, err
		}
	}
	if err := yamldoc.Decode(options, s); err != nil {
		return nil, err
	}
	literal, _ := netip.ParseAddr(string(s.To))
	switch {
	case s.To == "" && p.names != nil && !p.flows[s.Flow]:
		return nil, options.Errorf("send needs `to`, unless it goes on with an open flow")
	case s.Family != 4 && s.Family != 6 && given(options.Get("family")):
		return nil, options.Get("family").Errorf("family is 4 or 6, not %d", s.Family)
	case s.Family != 0 && literal.IsValid() && literal.Is4() != (s.Family == 4):
		return nil, options.Get("family").Errorf("%s is not an IPv%d address", literal, s.Family)
	case s.Close && s.Flow == "":
		return nil, options.Get("close").Errorf("close needs a flow")
	}
	if s.To != "" {
		if err := p.address(options.Get("to")); err != nil {
			return nil, err
		}
	}
	if s.Flow != "" {
		p.flows[s.Flow] = !s.Close
	}
	p.sent = true
	if s.Expect, err = p.expect(s.Written); err == nil && s.Expect.Keep {
		return nil, s.Written.Errorf("only an injected packet can be kept")
	}
	return s, err
}

func (p *parser) inject(subject, options *yamldoc.Value) (Action, error) {
	node, err := p.object(subject, seam.KindNode)
	if err != nil {
		return nil, err
	}
	var o InjectOptions
	if err := yamldoc.Decode(options, &o); err != nil {
		return nil, err
	}
	in := &Inject{Node: node.Name}
	switch {
	case given(o.Packet) == (o.Pcap != ""):
		return nil, options.Errorf("inject needs either packet or pcap")
	case o.Pcap != "":
		if in.Captured, err = p.capture(o.Pcap); err != nil {
			return nil, options.Get("pcap").Errorf("%v", err)
		}
	default:
		if in.Spec, err = p.packet(o.Packet); err != nil {
			return nil, err
		}
	}
	p.sent = true
	in.Expect, err = p.expect(o.Expect)
	return in, err
}

func fitsUplink(size int) error {
	if size > kernel.UplinkMTU {
		return fmt.Errorf("a packet of %d bytes exceeds the underlay's MTU of %d", size, kernel.UplinkMTU)
	}
	return nil
}

func (p *parser) capture(name string) ([]*packet.Packet, error) {
	path := p.settings.Path(name)
	key := realPath(path)
	if packets, ok := p.captures[key]; ok {
		return packets, nil
	}
	packets, err := packet.ReadCapture(path)
	if err != nil {
		return nil, err
	}
	for i, captured := range packets {
		if err := fitsUplink(len(captured.Data)); err != nil {
			return nil, fmt.Errorf("packet %d of %s: %w", i+1, path, err)
		}
	}
	p.captures[key] = packets
	return packets, nil
}

func (p *parser) packet(v *yamldoc.Value) (*packet.Spec, error) {
	spec, err := packet.Parse(v, p.Layers, p.settings)
	if err != nil {
		return nil, err
	}
	if err := fitsUplink(spec.Size()); err != nil {
		return nil, v.Errorf("%v", err)
	}
	for _, object := range spec.Addresses() {
		if err := p.address(&yamldoc.Value{Kind: yamldoc.Scalar, Pos: object.Pos, Text: string(object.Address)}); err != nil {
			return nil, err
		}
	}
	return spec, nil
}

func (p *parser) probe(subject, options *yamldoc.Value) (Action, error) {
	if subject.Text != "cluster" {
		return nil, subject.Errorf("the subject of probe is cluster, not %s; for one packet, use send", subject)
	}
	p.sent = true
	return &Probe{}, noOptions(options)
}
