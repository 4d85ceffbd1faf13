package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/appslab/servers"
)

//go:embed catalog.yaml
var catalogYAML string

const (
	// pgbench reports once a second, so an interval must be longer than the shop's to hold as many samples.
	catalogInterval = 6 * time.Second
	catalogSLO      = 150 * time.Millisecond
)

var catalogBudget = resources.Size{CPU: 8000, Memory: 2048}

// The table takes 237 MiB. The tuner's account has only the grants that the docs name.
const catalogSchema = `
CREATE TABLE item (id int PRIMARY KEY, price int, stock int, description text) WITH (fillfactor = 90);
INSERT INTO item
  SELECT i, abs(hashint4(i) %% 100000), 1000000, repeat(md5(i::text), 56) FROM generate_series(1, 120000) i;
ANALYZE item;
CREATE EXTENSION pg_prewarm;
CREATE ROLE cotuner LOGIN PASSWORD '%s';
GRANT ALTER SYSTEM ON PARAMETER work_mem, effective_cache_size, max_wal_size TO cotuner;
GRANT EXECUTE ON FUNCTION pg_reload_conf, pg_show_all_file_settings TO cotuner;`

// browseCatalog reads a deep page of a listing by price, for which the server keeps 4 to 6 MiB of rows, and buys.
const browseCatalog = `
\set first random(1, 100000)
\set skipped random(2200, 3000)
SELECT id, price, description FROM item WHERE id BETWEEN :first AND :first + 20000
  ORDER BY price OFFSET :skipped LIMIT 20;
UPDATE item SET stock = stock - 1 WHERE id = :first;
`

// catalog is a PostgreSQL server. Its files outlive a trial.
type catalog struct {
	*servers.PostgreSQL
	rig       *rig
	password  string
	tableFile string
}

func newCatalog(ctx context.Context, r *rig) (*catalog, error) {
	log.Print("Setting up PostgreSQL")
	server, err := servers.NewPostgreSQL(ctx, filepath.Join(r.dir, "db"))
	if err != nil {
		return nil, err
	}
	c := &catalog{PostgreSQL: server, rig: r, password: rand.Text()}
	r.logs["postgresql.log"] = c.LogPath()
	if err := c.Start(ctx); err != nil {
		return nil, err
	}
	defer c.Stop()
	_, schemaErr := c.Exec(ctx, fmt.Sprintf(catalogSchema, c.password))
	_, vacuumErr := c.Exec(ctx, "VACUUM item")
	c.tableFile, err = c.Exec(ctx, "SELECT current_setting('data_directory') || '/' || pg_relation_filepath('item')")
	return c, errors.Join(schemaErr, vacuumErr, err)
}

// boot starts the server and reads the table once, into no cache but that of its own machine.
func (c *catalog) boot(ctx context.Context, settings string) error {
	table, err := os.Open(c.tableFile)
	if err != nil {
		return err
	}
	defer table.Close()
	err = errors.Join(table.Sync(), unix.Fadvise(int(table.Fd()), 0, 0, unix.FADV_DONTNEED), c.Configure(settings))
	if err != nil {
		return err
	}
	if err := c.Start(ctx); err != nil {
		return err
	}
	_, err = c.Exec(ctx, "SELECT pg_prewarm('item')")
	return err
}

// try boots a VM whose image has some settings, loads it and calls use.
func (c *catalog) try(ctx context.Context, name string, size resources.Size, image string, use func(*trial) error) error {
	db, users := &machine{stop: c.Stop, readsThroughCache: true}, &pgbench{total: tally{at: time.Now()}}
	db.start = func(ctx context.Context, tuned map[string]string) error {
		c.Wrapper = db.cgroup.wrapper()
		return c.boot(ctx, image+tuned["tuned.postgresql.conf"])
	}
	t := &trial{
		rig: c.rig, name: name + " on " + describe(size), interval: catalogInterval, slo: catalogSLO,
		budget: catalogBudget, machines: map[string]*machine{"db": db}, clients: users,
	}
	if err := os.Truncate(c.Dir+"/data/postgresql.auto.conf", 0); err != nil {
		return err
	}
	return t.run(ctx, size, []client.Object{login("postgresql", c.password)}, func() error {
		defer users.start(ctx, c.Client("pgbench"), browseCatalog)()
		if err := sleep(ctx, warmUp); err != nil {
			return err
		}
		return use(t)
	})
}

// tune creates the VMCluster and the AppTuning.
func (c *catalog) tune(ctx context.Context, t *trial, seed int) error {
	return applyPolicies(ctx, t, catalogYAML, struct{ Seed, Port, Overhead int }{seed, int(c.Port), systemMiB + 60})
}

// running describes the settings in effect.
func (c *catalog) running(ctx context.Context) (string, error) {
	return c.Exec(ctx, `SELECT string_agg(name || ' ' || current_setting(name), ', ')
		FROM unnest(ARRAY['shared_buffers', 'work_mem', 'effective_cache_size', 'max_wal_size']) name`)
}
