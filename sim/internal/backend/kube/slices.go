package kube

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/service"
)

// syncSlices plays the EndpointSlice controller. As in Kubernetes, a slice is written after
// its Service, and is deleted after it.
func (c *ControlPlane) syncSlices() (err error) {
	if c.mirror.slicesAt == c.Objects().Latest() {
		return nil
	}
	c.trace.Writer = ref.SliceController
	defer func() { c.trace.Writer, c.mirror.slicesAt = ref.Scenario, c.Objects().Latest() }()
	for _, slice := range slices.Clone(c.world.List(ref.KindEndpointSlice)) {
		if owner := c.world.Get(ref.KindService, slice.Name); owner == nil || namespaceOf(owner) != namespaceOf(slice) {
			c.Writer().Remove(slice)
		}
	}
	for _, owner := range c.world.List(ref.KindService) {
		wanted := service.SliceOf(c.world, owner)
		if slice := c.world.Get(ref.KindEndpointSlice, owner.Name); slice != nil {
			_, err = c.Writer().Update(seam.WithStatus(slice, wanted))
		} else {
			_, err = c.Writer().Create(seam.WithStatus(&seam.Object{Kind: ref.KindEndpointSlice, Name: owner.Name}, wanted))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
