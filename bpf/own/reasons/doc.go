// Package reasons, which is not part of the API, builds the ELF files whose drop
// reasons tests read.
package reasons

//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -c reasons.c -o ../../../scenarios/own/testdata/reasons.o
//go:generate llvm-strip-19 -g ../../../scenarios/own/testdata/reasons.o
//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -fno-ident -fdebug-compilation-dir=. -c unstripped.c -o ../../../sim/internal/systems/userbpf/testdata/unstripped.o
