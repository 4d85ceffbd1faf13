package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log"
	mathrand "math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/go-sql-driver/mysql"

	"cotuner.io/cotuner/test/appslab/servers"
)

//go:embed Shop.java
var shopSource string

// items of about 1.2 kB each make a table of about 200 MiB.
const items = 160_000

// The tuner's account may only call a procedure.
const schema = `
CREATE DATABASE shop;
CREATE TABLE shop.item (id INT PRIMARY KEY, price INT, stock INT, description VARCHAR(1200) CHARSET latin1);
INSERT INTO shop.item SELECT seq, seq %% 1000, 1000000, REPEAT(MD5(seq), 36) FROM shop.seq_1_to_%[1]d;
ANALYZE TABLE shop.item;
CREATE USER shop IDENTIFIED BY '%[2]s';
GRANT SELECT, UPDATE ON shop.item TO shop;
CREATE PROCEDURE shop.set_global(name VARCHAR(64), amount BIGINT UNSIGNED) SQL SECURITY DEFINER
  CASE name WHEN 'innodb_buffer_pool_size' THEN SET GLOBAL innodb_buffer_pool_size = amount; END CASE;
CREATE USER cotuner IDENTIFIED BY '%[2]s';
GRANT EXECUTE ON PROCEDURE shop.set_global TO cotuner;`

// Direct I/O keeps the host's page cache from standing in for the buffer pool.
const databaseOptions = `innodb_flush_method=O_DIRECT
innodb_buffer_pool_size_max=1G
innodb_buffer_pool_load_at_startup=OFF
innodb_doublewrite=OFF
`

// shop is the two servers. Their files outlive a trial.
type shop struct {
	Tomcat     *servers.Tomcat
	Database   *servers.Database
	DBPassword string

	rig     *rig
	browser *http.Client
	oltp    *sql.DB
}

func newShop(ctx context.Context, r *rig) (*shop, error) {
	log.Print("Setting up Tomcat and MariaDB")
	s := &shop{rig: r, DBPassword: rand.Text()}
	s.browser = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
	var err error
	s.Tomcat, err = servers.NewTomcat(ctx, filepath.Join(r.dir, "web"), servers.Webapp{
		Context: "ROOT", Source: shopSource,
		Libraries: map[string]string{"libmariadb-java": "/usr/share/java/mariadb-java-client.jar"},
	})
	if err != nil {
		return nil, err
	}
	s.Database, err = servers.NewMariaDB(ctx, filepath.Join(r.dir, "db"))
	if err != nil {
		return nil, err
	}
	r.logs["tomcat.log"], r.logs["mariadb.log"] = s.Tomcat.LogPath(), s.Database.LogPath()
	if err := s.Database.Start(ctx, databaseOptions); err != nil {
		return nil, err
	}
	defer s.Database.Stop()
	if _, err := s.Database.Root.ExecContext(ctx, fmt.Sprintf(schema, items, s.DBPassword)); err != nil {
		return nil, err
	}
	config := mysql.NewConfig()
	config.Net = "tcp"
	config.Addr = fmt.Sprint(servers.Host, ":", s.Database.Port)
	config.DBName = "shop"
	config.User = "shop"
	config.Passwd = s.DBPassword
	config.InterpolateParams = true
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s.oltp = sql.OpenDB(connector)
	return s, nil
}

// startWeb and startDatabase read the tuned keys last, so that they win over the image's settings.
func (s *shop) startWeb(ctx context.Context, image settings, tuned map[string]string) error {
	properties := fmt.Sprintf(
		"shop.items=%d\nshop.database=jdbc:mariadb://%s:%d/shop?user=shop&password=%s\nmaxThreads=%d\n%s",
		items, servers.Host, s.Database.Port, s.DBPassword, image.Threads, tuned["tuned.properties"])
	return s.Tomcat.Start(ctx, properties, strings.Fields(tuned["jvm.options"])...)
}

func (s *shop) startDatabase(ctx context.Context, image settings, tuned map[string]string) error {
	return s.Database.Start(ctx,
		fmt.Sprintf("%sinnodb_buffer_pool_size=%dM\n%s", databaseOptions, image.PoolMiB, tuned["tuned.cnf"]))
}

func (s *shop) get(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, servers.URL(s.Tomcat.Port, path), http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := s.browser.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the shop answered %s", response.Status)
	}
	return string(body), err
}

func (s *shop) browse(ctx context.Context) error {
	_, err := s.get(ctx, "/basket")
	return err
}

// restock is the OLTP transaction. It locks one row, so it cannot deadlock and any failure is the server's.
func (s *shop) restock(ctx context.Context) error {
	tx, err := s.oltp.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	id, stock := 1+mathrand.N(items), 0
	err = tx.QueryRowContext(ctx, "SELECT stock FROM item WHERE id = ? FOR UPDATE", id).Scan(&stock)
	if err == nil {
		_, err = tx.ExecContext(ctx, "UPDATE item SET stock = ? WHERE id = ?", stock+1, id)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}
