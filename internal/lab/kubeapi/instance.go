package kubeapi

import (
	"cmp"
	"context"
	"fmt"

	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/internal/lab/tools"
)

// ServiceRange holds the cluster IPs of Services. The Service kubernetes has its first address.
const ServiceRange = "10.96.0.0/16"

// These addresses and files are inside an instance's own namespaces.
const (
	loopback         = "127.0.0.1"
	apiserverPort    = "6443"
	apiserverAddress = loopback + ":" + apiserverPort
	apiserverOrigin  = "https://" + apiserverAddress

	keyFile         = "/var/lib/kube-apiserver/key.pem"
	certificateFile = "/var/lib/kube-apiserver/certificate.pem"
	tokenFile       = "/var/lib/kube-apiserver/tokens.csv"
)

var apiserverArguments = []string{
	"--etcd-servers=" + etcdOrigin,
	// Clients may list at the exact resource version of any earlier write.
	"--etcd-compaction-interval=0",
	// A consistent list would wait for the cache, for up to 100 ms after each write.
	"--watch-cache=false",
	"--etcd-db-metric-poll-interval=0",
	"--bind-address=" + loopback,
	"--secure-port=" + apiserverPort,
	// The server insists on an address of its own, which nothing uses without endpoints.
	"--advertise-address=192.0.2.1",
	"--endpoint-reconciler-type=none",
	"--service-cluster-ip-range=" + ServiceRange,
	"--tls-cert-file=" + certificateFile,
	"--tls-private-key-file=" + keyFile,
	"--token-auth-file=" + tokenFile,
	"--authorization-mode=AlwaysAllow",
	"--service-account-issuer=https://kubernetes.default.svc",
	"--service-account-key-file=" + keyFile,
	"--service-account-signing-key-file=" + keyFile,
	// No controller runs that would make each namespace's service account.
	"--disable-admission-plugins=ServiceAccount",
	"--allow-privileged=true",
	"--enable-priority-and-fairness=false",
	"--max-requests-inflight=0",
	"--max-mutating-requests-inflight=0",
	"--profiling=false",
}

// An instance is a running etcd and kube-apiserver.
type instance struct {
	island      *spawn.Files
	credentials credentials
	processes   []*process
	etcd        etcd
	// client makes the requests of start-up and of resets.
	client *client

	apiserverVersion, etcdVersion string
	initial                       state
}

func start(ctx context.Context) (_ *instance, err error) {
	etcdPath, err := tools.Find(etcdProgram)
	if err != nil {
		return nil, err
	}
	apiserverPath, err := tools.Find(apiserverProgram)
	if err != nil {
		return nil, err
	}
	in := &instance{}
	if in.credentials, err = newCredentials(); err != nil {
		return nil, fmt.Errorf("make the API server's certificate: %w", err)
	}
	if in.island, err = spawn.NewIsland(context.WithoutCancel(ctx)); err != nil {
		return nil, fmt.Errorf("make the API server's namespaces: %w", err)
	}
	in.etcd, in.client = newEtcd(in.island), newClient(in)
	defer func() {
		if err != nil {
			in.close()
		}
	}()
	if err := in.startEtcd(ctx, etcdPath); err != nil {
		return nil, err
	}
	if err := in.startAPIServer(ctx, apiserverPath); err != nil {
		return nil, err
	}
	return in, in.await(ctx, "kube-apiserver to finish its own writes", in.recordInitial)
}

func (in *instance) run(name string, command spawn.DaemonCommand) error {
	p, err := startProcess(in.island, name, command)
	if err == nil {
		in.processes = append(in.processes, p)
	}
	return err
}

func (in *instance) startAPIServer(ctx context.Context, program string) error {
	if err := in.run(apiserverProgram, spawn.DaemonCommand{
		Path: program,
		Args: apiserverArguments,
		Files: map[string][]byte{
			keyFile:         in.credentials.keyPEM,
			certificateFile: in.credentials.certificatePEM,
			tokenFile:       []byte(in.credentials.token + ",netchurn,netchurn,system:masters\n"),
		},
	}); err != nil {
		return err
	}
	var version struct{ GitVersion string }
	err := in.await(ctx, "kube-apiserver to be ready", func(ctx context.Context) error {
		if err := in.client.Get(ctx, "/readyz", nil); err != nil {
			return err
		}
		// Readiness does not cover these objects, which the server makes for itself.
		return cmp.Or(
			in.client.Get(ctx, "/api/v1/namespaces/default/services/kubernetes", nil),
			in.client.Get(ctx, namespaces.Path("", "kube-system"), nil),
			in.client.Get(ctx, "/version", &version))
	})
	in.apiserverVersion = version.GitVersion
	return err
}

// exited returns nil while both processes run.
func (in *instance) exited() error {
	for _, p := range in.processes {
		if err := p.exited(); err != nil {
			return err
		}
	}
	return nil
}

func (in *instance) close() {
	in.client.close()
	in.etcd.transport.CloseIdleConnections()
	_ = in.island.Close() // The namespaces end with this process at the latest.
}
