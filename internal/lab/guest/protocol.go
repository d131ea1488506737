package guest

import (
	"io/fs"
	"time"
)

// What the host leaves in the initramfs for init.
const (
	initPath   = "/init"
	jobFile    = "/.netchurn/job"
	modulesDir = "/.netchurn/modules"
)

// The names under which init's binary plays its other parts.
const (
	supervisorName = "netchurn-supervisor"
	modprobePath   = "/.netchurn/modprobe"
)

// The virtio ports between host and guest.
const (
	// jobPort carries messages.
	jobPort = "netchurn.job"
	// modulesPort carries a moduleRequest, and then its moduleReply.
	modulesPort = "netchurn.modules"
	// filesPort belongs to package hostfs.
	filesPort = "netchurn.files"
)

var ports = []string{jobPort, modulesPort, filesPort}

const (
	heartbeatEvery = time.Second
	// maxSilence is how long a guest may miss its heartbeats, and maxBoot how
	// long it may take over the first. Both allow for an overloaded host.
	maxSilence = time.Minute
	maxBoot    = 3 * time.Minute
	// interruptGrace is how long a program has between SIGINT and SIGKILL.
	interruptGrace = time.Minute
)

// job is what the supervisor is to run.
type job struct {
	Program, Dir, Hostname string
	Args, Env, Outputs     []string
	// Modules are loaded first.
	Modules []string
}

type messageKind int

const (
	msgHeartbeat messageKind = iota
	msgStarted
	msgStdout
	msgStderr
	msgFile
	msgExit
	msgFailure
)

// message goes from guest to host, as gob. The other way there is only one
// thing to say, so any byte means "interrupt".
type message struct {
	Kind   messageKind
	Data   []byte
	Path   string
	Mode   fs.FileMode
	Status int
}

// moduleRequest asks for the modules that have a name or an alias, and for those
// that they depend on, except the ones that are loaded.
type moduleRequest struct {
	Name   string
	Loaded []string
}

// moduleReply has the modules in the order of loading, or says why there are none.
type moduleReply struct {
	Modules []module
	Problem string
}

type module struct {
	Name  string
	Image []byte
}
