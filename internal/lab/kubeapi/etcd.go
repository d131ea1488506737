package kubeapi

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/spawn"
)

const (
	etcdOrigin     = "http://" + loopback + ":2379"
	etcdPeerOrigin = "http://" + loopback + ":2380"
	etcdFolder     = "/var/lib/etcd"
)

var etcdArguments = []string{
	"--data-dir=" + etcdFolder,
	"--listen-client-urls=" + etcdOrigin,
	"--advertise-client-urls=" + etcdOrigin,
	"--listen-peer-urls=" + etcdPeerOrigin,
	"--initial-advertise-peer-urls=" + etcdPeerOrigin,
	"--initial-cluster=default=" + etcdPeerOrigin,
	// The only member elects itself after one timeout.
	"--heartbeat-interval=20",
	"--election-timeout=100",
	"--unsafe-no-fsync",
	"--log-level=warn",
}

func (in *instance) startEtcd(ctx context.Context, program string) error {
	if err := in.run(etcdProgram, spawn.DaemonCommand{Path: program, Args: etcdArguments}); err != nil {
		return err
	}
	var version struct{ EtcdServer string }
	if err := in.await(ctx, "etcd to be ready", func(ctx context.Context) error {
		if _, err := in.etcd.read(ctx); err != nil {
			return err
		}
		return request{method: http.MethodGet, path: "/version"}.exchange(ctx, in.etcd.transport, etcdOrigin, &version)
	}); err != nil {
		return err
	}
	in.etcdVersion = version.EtcdServer
	freeReservedLog(in.island.Path(etcdFolder + "/member/wal/"))
	return nil
}

// freeReservedLog gives back the 128 MB that etcd reserves for its write-ahead log, which on
// tmpfs is memory. It is called before the first write, when all but the start of each file
// is zeros. If it fails, etcd only takes more memory.
func freeReservedLog(folder string) {
	const kept, rest = 1 << 20, 1 << 30
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if file, err := os.OpenFile(folder+entry.Name(), os.O_WRONLY, 0); err == nil {
			_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, kept, rest)
			_ = file.Close()
		}
	}
}

// etcd is a client of etcd's JSON gateway.
type etcd struct{ transport *http.Transport }

func newEtcd(island *spawn.Files) etcd {
	return etcd{&http.Transport{DialContext: island.Dial, MaxIdleConnsPerHost: parallelRequests}}
}

// A snapshot is all of etcd's keys and values at one revision.
type snapshot struct {
	revision int64
	values   map[string]string
}

// An entry is in the form of the gateway, which has bytes in base64.
type entry struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value,omitempty"`
	RangeEnd []byte `json:"range_end,omitempty"`
}

func (e etcd) read(ctx context.Context) (snapshot, error) {
	var answer struct {
		Header struct {
			Revision int64 `json:",string"`
		}
		KVs []entry
	}
	// The range from a zero byte to a zero byte is all keys.
	if err := e.call(ctx, "range", entry{Key: []byte{0}, RangeEnd: []byte{0}}, &answer); err != nil {
		return snapshot{}, err
	}
	s := snapshot{answer.Header.Revision, map[string]string{}}
	for _, kv := range answer.KVs {
		s.values[string(kv.Key)] = string(kv.Value)
	}
	return s, nil
}

func (e etcd) put(ctx context.Context, key, value string) error {
	return e.call(ctx, "put", entry{Key: []byte(key), Value: []byte(value)}, nil)
}

func (e etcd) remove(ctx context.Context, key string) error {
	return e.call(ctx, "deleterange", entry{Key: []byte(key)}, nil)
}

func (e etcd) call(ctx context.Context, operation string, argument entry, into any) error {
	if err := (request{method: http.MethodPost, path: "/v3/kv/" + operation, body: argument}).exchange(ctx, e.transport, etcdOrigin, into); err != nil {
		return fmt.Errorf("etcd: %w", err)
	}
	return nil
}
