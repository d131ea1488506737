package datapath

import (
	"cmp"

	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
)

// Each CheckRow returns the error that Put has for a row on any node, so that a file
// which puts one is refused when it is read.

func (LocalPod) CheckRow(k AddrKey) error { return checkAddr("ip", k.IP) }

func (v Endpoint) CheckRow(k AddrKey) error {
	return cmp.Or(checkAddr("ip", k.IP), errorOf(toEndpoint(k, v)))
}

func (v NodeID) CheckRow(k AddrKey) error {
	return cmp.Or(checkAddr("ip", k.IP), errorOf(toNodeID(v.ID)))
}

func (v EncryptKey) CheckRow(k NodeIDKey) error {
	return cmp.Or(errorOf(toNodeID(k.ID)), errorOf(toEncryptKey(k, v)))
}

func (Locator) CheckRow(k LocatorKey) error   { return errorOf(toLocatorKey(k)) }
func (Function) CheckRow(k FunctionKey) error { return errorOf(toFunctionKey(k)) }

func (v VRF) CheckRow(k VRFKey) error {
	return cmp.Or(errorOf(toVRFKey(k)), checkTenantTable(v.Table), sid.CheckTag(v.Tag))
}

func (v RemoteSID) CheckRow(k RemoteKey) error {
	return cmp.Or(errorOf(toRemoteKey(k)), checkFamily("sid", v.SID, true))
}

func (v VRFLink) CheckRow(k kernel.LinkKey) error {
	return cmp.Or(errorOf(toLinkName(k.Name)), checkFamily("source", v.Source, true), checkTenantTable(v.Table), sid.CheckTag(v.Tag))
}

func (v Seg6Route) CheckRow(k Seg6Key) error {
	return cmp.Or(checkFamily("sid", k.SID, true), checkTenantTable(v.Table))
}

func (v RouterRule) CheckRow(k RouterKey) error { return checkRoute(k, v) }
func (v NATRule) CheckRow(k NATKey) error       { return checkNATRule(k, v) }
func (v Flow) CheckRow(k FlowKey) error         { return checkFlow(k, v) }

func errorOf[T any](_ T, err error) error { return err }
