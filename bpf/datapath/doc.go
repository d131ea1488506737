// Package datapath, which is not part of the API, holds the object and bindings
// generated from datapath.c.
package datapath

//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target bpfel -output-stem datapath -type macs -type row_ref -type drop_reason -type action -type point -type table -type report -type nat_rule -type nat_action -type route_action Datapath datapath.c -- -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu
