// Package kubeapi runs a real kube-apiserver and its etcd in namespaces of their own,
// which end with this process.
//
// Starting the two takes seconds, so they are kept in a pool. Acquire lends a pair out as
// a Server, after it has put etcd's keys back as they were at the end of start-up.
package kubeapi

import (
	"context"
	"errors"
	"net/http"
	"sync"
)

const (
	etcdProgram      = "etcd"
	apiserverProgram = "kube-apiserver"
)

// Programs are the names under which package tools must find the two programs.
var Programs = []string{etcdProgram, apiserverProgram}

var errReleased = errors.New("the API server has been released")

// A Server is an API server that is the caller's alone until Release.
type Server struct {
	*client
	instance *instance
	release  sync.Once
}

// idle holds the instances that have been released, and not yet reset.
var idle struct {
	sync.Mutex
	instances []*instance
}

// Acquire returns a server that holds only what a new one does. It outlives ctx.
func Acquire(ctx context.Context) (*Server, error) {
	for {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		in := takeIdle()
		if in == nil {
			break
		}
		if in.reset(ctx) == nil {
			return in.lend(), nil
		}
		in.close()
	}
	in, err := start(ctx)
	if err != nil {
		return nil, err
	}
	return in.lend(), nil
}

func takeIdle() *instance {
	idle.Lock()
	defer idle.Unlock()
	last := len(idle.instances) - 1
	if last < 0 {
		return nil
	}
	in := idle.instances[last]
	idle.instances = idle.instances[:last]
	return in
}

func (in *instance) lend() *Server { return &Server{client: newClient(in), instance: in} }

// Release ends the server's open requests, refuses later ones, and keeps the server for
// the next Acquire. That call pays for the reset, so the last user of a process does not.
func (s *Server) Release() {
	s.release.Do(func() {
		s.close()
		if s.instance.exited() != nil {
			s.instance.close()
			return
		}
		idle.Lock()
		defer idle.Unlock()
		idle.instances = append(idle.instances, s.instance)
	})
}

// Versions are as the programs report them, such as v1.37.3 and 3.7.0.
func (s *Server) Versions() (apiserver, etcd string) {
	return s.instance.apiserverVersion, s.instance.etcdVersion
}

// Transport sends any request to the server as an administrator, whatever scheme and host
// its URL has. It neither asks for compression nor undoes it.
func (s *Server) Transport() http.RoundTripper { return s.transport }
