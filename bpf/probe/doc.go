// Package probe, which is not part of the API, holds the object and bindings
// generated from probe.c.
package probe

//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target bpfel -output-stem probe -type probe_header -type probe_kind -type frame_event -type freed_event -type sighting Probe probe.c -- -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu
