// Package apps, which is not part of the API, holds the objects of the built-in
// applications, and of the programs that run an interface's applications in turn.
// Go shares no type with them, so they have no generated bindings.
package apps

import (
	"bytes"
	"embed"
	"sync"

	"github.com/cilium/ebpf"
)

//go:generate -command compile clang-19 -target bpfel -O2 -g -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu -fno-ident -fdebug-compilation-dir=. -c
//go:generate compile callcounter/callcounter.c -o callcounter/callcounter.o
//go:generate compile portfilter/portfilter.c -o portfilter/portfilter.o
//go:generate compile chain/chain.c -o chain/chain.o
//go:generate compile dispatcher/dispatcher.c -o dispatcher/dispatcher.o
//go:generate llvm-strip-19 -g callcounter/callcounter.o portfilter/portfilter.o chain/chain.o dispatcher/dispatcher.o

//go:embed */*.o
var objects embed.FS

// Object returns a spec that is the caller's to change.
type Object func() (*ebpf.CollectionSpec, error)

// The objects. Chain runs TC applications, and Dispatcher XDP ones.
var (
	CallCounter = embedded("callcounter/callcounter.o")
	PortFilter  = embedded("portfilter/portfilter.o")
	Chain       = embedded("chain/chain.o")
	Dispatcher  = embedded("dispatcher/dispatcher.o")
)

// embedded parses the file when it is first asked for.
func embedded(file string) Object {
	parse := sync.OnceValues(func() (*ebpf.CollectionSpec, error) {
		data, err := objects.ReadFile(file)
		if err != nil {
			return nil, err
		}
		return ebpf.LoadCollectionSpecFromReader(bytes.NewReader(data))
	})
	return func() (*ebpf.CollectionSpec, error) {
		spec, err := parse()
		return spec.Copy(), err
	}
}
