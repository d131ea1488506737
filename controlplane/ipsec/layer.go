package ipsec

import (
	"errors"
	"fmt"

	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/esplayer"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
)

type espOptions struct {
	From sim.Address `yaml:"from" help:"node/NAME: seal with the key, SPI and next sequence number that this node now sends with."`
	esplayer.Options
}

// Validate holds a file to what its types cannot say.
func (o *espOptions) Validate(s sim.Settings) error {
	switch {
	case o.From == "" && o.SPI == nil:
		return errors.New("esp needs from or spi")
	case o.From == "":
	case ref.Parse(string(o.From)).Kind != ref.KindNode:
		return fmt.Errorf("esp takes from: node/NAME, not %q", o.From)
	case o.Key != nil:
		return errors.New("esp takes from or key, not both")
	case !Encrypted(s):
		return fmt.Errorf("%s has no key to seal with: give the cluster ipsec: true", o.From)
	}
	return nil
}

// Sample stands a key of zeros in for a node's, so that the layer's size is known when the file is read.
func (o *espOptions) Sample(inner []byte) ([]byte, error) {
	const keyAndSalt = 20
	sample := o.Options
	if o.From != "" {
		sample.SPI, sample.Key = new(uint32), new(make([]byte, keyAndSalt))
	}
	return sample.Build(0, inner)
}

func espLayer() sim.Layer { return sim.NewLayer("esp", uint8(layers.IPProtocolESP), buildESP) }

func buildESP(c sim.LayerContext, o espOptions) ([]byte, error) {
	esp, err := o.Header(c.InnerProtocol)
	if err != nil {
		return nil, err
	}
	if o.From != "" {
		if err := useCurrentKey(c, o, esp); err != nil {
			return nil, fmt.Errorf("seal as %s for node/%s: %w", o.From, c.Node, err)
		}
	}
	return o.Serialize(esp, c.Inner)
}

// useCurrentKey follows the sender's tables as its datapath would.
func useCurrentKey(c sim.LayerContext, o espOptions, esp *wire.ESP) error {
	sender := c.World.Node(ref.Parse(string(o.From)).Name)
	if sender == nil {
		return errors.New("there is no such node")
	}
	receiver := c.World.Node(c.Node).Machine().Addresses().IP
	id, err := datapath.NodeIDs.On(sender).Get(datapath.AddrKey{IP: receiver})
	if err != nil {
		return fmt.Errorf("find the node ID of %s: %w", receiver, err)
	}
	chosen, err := datapath.EncryptKeys.On(sender).Get(datapath.NodeIDKey(id))
	if err != nil {
		return fmt.Errorf("find the current key: %w", err)
	}
	key := xfrm.StateKey{ID: id.ID, SPI: chosen.Key, Dir: xfrm.Out}
	state, err := xfrm.States.On(sender).Get(key)
	if err != nil {
		return fmt.Errorf("find the state %s: %w", key, err)
	}
	if o.SPI == nil {
		esp.SPI = uint32(key.SPI)
	}
	if esp.Key, err = state.ESPKey(); err != nil || o.Seq != nil {
		return err
	}
	node, err := kernel.Load(sender.Machine(), xfrm.Load)
	if err != nil {
		return err
	}
	esp.Seq, err = node.TakeSequence(key)
	return err
}
