// Ratelimitagent is an ordinary node agent, which knows nothing of netchurn. It keeps a
// pinned BPF map from the address of each local pod to the rate that a RateLimit allows
// that pod. The datapath, which is another program, polices packets by that map.
//
// It has one ordering bug, which podChanged describes and --fixed corrects.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func main() {
	node := flag.String("node", "", "the name of this node")
	fixed := flag.Bool("fixed", false, "use the corrected logic")
	flag.Parse()
	if err := run(*node, *fixed); err != nil {
		log.Fatal(err)
	}
}

func run(node string, fixed bool) error {
	if node == "" {
		return errors.New("--node is required")
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	// The default of 5 requests a second would keep work waiting on a timer.
	config.QPS = 1000
	config.Burst = 1000
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	rates, err := openRateMap()
	if err != nil {
		return fmt.Errorf("open the map: %w", err)
	}
	defer rates.Close()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a := &agent{client: client, rates: rates, fixed: fixed}
	a.run(ctx, node)
	return nil
}
