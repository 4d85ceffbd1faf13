// Command appslab has the operator tune real Tomcat, MariaDB and PostgreSQL servers, and fails if it misses a
// target. docs/apps-lab.md describes the method.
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

type command func(context.Context, *rig) error

var commands = map[string]command{
	"short":          on(newShop, func(ctx context.Context, s *shop) error { return relieve(ctx, s, shortIntervals) }),
	"full":           on(newShop, func(ctx context.Context, s *shop) error { return relieve(ctx, s, fullIntervals) }),
	"trim":           on(newShop, trim),
	"compare":        on(newShop, compare),
	"postgres":       on(newCatalog, comparePostgres),
	"postgres-short": on(newCatalog, relievePostgres),
}

// on sets some servers up before it uses them.
func on[S *shop | *catalog](setUp func(context.Context, *rig) (S, error), use func(context.Context, S) error) command {
	return func(ctx context.Context, r *rig) error {
		servers, err := setUp(ctx, r)
		if err != nil {
			return err
		}
		return use(ctx, servers)
	}
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	if len(args) != 1 || commands[args[0]] == nil {
		return errors.New("usage: appslab short|full|trim|compare|postgres|postgres-short")
	}
	ctx, stop := lab.Interruptible(context.Background())
	defer stop()
	return withRig(ctx, commands[args[0]])
}
