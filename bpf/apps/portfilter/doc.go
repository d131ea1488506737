// Package portfilter, which is not part of the API, holds the object and bindings of
// the application builtin:portfilter.
package portfilter

//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target bpfel -output-stem portfilter PortFilter portfilter.c -- -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu
