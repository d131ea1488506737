// Package own builds the ELF files that scenarios and tests load as a user's.
package own

//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -c balancer.c -o ../../scenarios/own/testdata/balancer.o
//go:generate llvm-strip-19 -g ../../scenarios/own/testdata/balancer.o
//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -c fixture.c -o ../../sim/internal/systems/userbpf/testdata/fixture.o
//go:generate llvm-strip-19 -g ../../sim/internal/systems/userbpf/testdata/fixture.o
