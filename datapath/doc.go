// Package datapath, which is not part of the API, is the BPF datapath of one node,
// and its state as typed tables.
//
// A pod's link is in a tenant network if it has a row in VRFLinks, and otherwise
// in the cluster network, where it may send only from its LocalPods addresses.
//
// Rows name links, never interfaces. Put fails with seam.ErrNotFound if the link
// does not exist. A row outlives its link: it still lists and can be deleted,
// but has no effect while there is no link of that name.
package datapath
