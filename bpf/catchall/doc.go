// Package catchall, which is not part of the API, holds the object and bindings
// generated from catchall.c.
package catchall

//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target bpfel -output-stem catchall CatchAll catchall.c -- -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu
