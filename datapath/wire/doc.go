// Package wire has the gopacket layers for SRv6 and IPsec that gopacket lacks, or cannot
// serialize: the Segment Routing Header, IPv6 options and fragments, and ESP with AES-GCM.
//
// They work with gopacket's own functions. Build and Decode do the same jobs for a whole
// IP packet, with less to write.
package wire
