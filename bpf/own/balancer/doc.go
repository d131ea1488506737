// Package balancer, which is not part of the API, builds the ELF file that
// scenarios load as a user's own object.
package balancer

//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -c balancer.c -o ../../../scenarios/own/testdata/balancer.o
//go:generate llvm-strip-19 -g ../../../scenarios/own/testdata/balancer.o
