// Package firewall, which is not part of the API, builds the versions of an ELF
// file that scenarios upgrade between.
package firewall

//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -DVERSION=1 -c firewall.c -o ../../../scenarios/own/testdata/firewall-v1.o
//go:generate llvm-strip-19 -g ../../../scenarios/own/testdata/firewall-v1.o
//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -DVERSION=2 -c firewall.c -o ../../../scenarios/own/testdata/firewall-v2.o
//go:generate llvm-strip-19 -g ../../../scenarios/own/testdata/firewall-v2.o
//go:generate clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -DVERSION=3 -c firewall.c -o ../../../scenarios/own/testdata/firewall-v3.o
//go:generate llvm-strip-19 -g ../../../scenarios/own/testdata/firewall-v3.o
