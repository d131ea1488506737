// Package own builds the ELF that scenarios/own loads as a user's.
package own

//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -c ../../../bpf/own/balancer.c -o ../../../scenarios/own/testdata/balancer.o
//go:generate llvm-strip-19 -g ../../../scenarios/own/testdata/balancer.o
