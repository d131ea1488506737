package cluster

import "github.com/netchurn/netchurn/kernel"

// CheckAddresses returns the error that any machine has for the addresses. It needs no privileges.
func CheckAddresses(a kernel.Addresses) error { return checkAddresses(a) }

// CheckLink returns the error that any machine has for the row.
func CheckLink(_ kernel.LinkKey, link kernel.Link) error { return checkLink(link) }

// CheckRoute returns the error that any machine has for the row.
func CheckRoute(key kernel.RouteKey, route kernel.Route) error { return checkRoute(key, route) }
