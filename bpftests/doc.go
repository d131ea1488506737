// Package bpftests, which is not part of the API, tests the datapath's programs
// in the real kernel.
//
// Most tests are cases: one program gets one packet, for each family, and the
// verdict, the drop reason and the bytes that come out are checked. The program
// runs by itself, and then, where a link can carry the packet, through package
// packettest. A file adds its cases with register. Every drop reason must have one.
//
// The rest send packets over real links: mutated packets, bulk TCP, Linux's own
// SRv6 as the other end, and the decapsulation benchmarks.
package bpftests
