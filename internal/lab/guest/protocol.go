package guest

import (
	"io/fs"
	"time"
)

// What the host leaves in the initramfs for init.
const (
	jobFile    = "/.netchurn/job"
	modulesDir = "/.netchurn/modules"
)

const portName = "netchurn"

const (
	heartbeatEvery = time.Second
	// maxSilence is how long a guest may miss its heartbeats, and maxBoot how
	// long it may take over the first. Both allow for an overloaded host.
	maxSilence = time.Minute
	maxBoot    = 3 * time.Minute
	// interruptGrace is how long a program has between SIGINT and SIGKILL.
	interruptGrace = time.Minute
)

// job is what init is to run.
type job struct {
	Program, Dir       string
	Args, Env, Outputs []string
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
