// Package versions, which is not part of the API, builds the versions of an ELF
// file that tests upgrade between.
package versions

//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -DVERSION=1 -c versions.c -o ../../../sim/internal/systems/userbpf/testdata/v1.o
//go:generate llvm-strip-19 -g ../../../sim/internal/systems/userbpf/testdata/v1.o
//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -DVERSION=2 -c versions.c -o ../../../sim/internal/systems/userbpf/testdata/v2.o
//go:generate llvm-strip-19 -g ../../../sim/internal/systems/userbpf/testdata/v2.o
//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -DVERSION=3 -c versions.c -o ../../../sim/internal/systems/userbpf/testdata/v3.o
//go:generate llvm-strip-19 -g ../../../sim/internal/systems/userbpf/testdata/v3.o
