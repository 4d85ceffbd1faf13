// Command appslab has the operator tune a real Tomcat and MariaDB, and fails if it misses a target.
// docs/apps-lab.md describes the method.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"cotuner.io/cotuner/test/lab"
)

// How many intervals the operator gets from a starved start.
const (
	shortIntervals = 12
	fullIntervals  = 18
)

var commands = map[string]func(context.Context, *rig) error{
	"short":   func(ctx context.Context, r *rig) error { return relieve(ctx, r, shortIntervals) },
	"full":    func(ctx context.Context, r *rig) error { return relieve(ctx, r, fullIntervals) },
	"trim":    trim,
	"compare": compare,
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	if len(args) != 1 || commands[args[0]] == nil {
		return errors.New("usage: appslab short|full|trim|compare")
	}
	ctx, stop := lab.Interruptible(context.Background())
	defer stop()
	return withRig(ctx, commands[args[0]])
}
