package servers

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/gomodule/redigo/redis"
)

// Redis is a Redis or Valkey server that saves nothing.
type Redis struct {
	server
	Port, TLSPort int32
	// CA has signed its certificate.
	CA      []byte
	program string
}

const redisAdminPassword = "administrator"

// NewRedis sets up the server program in dir.
func NewRedis(dir, program string) (*Redis, error) {
	r := &Redis{server: server{Dir: dir}, program: program}
	var err error
	if r.CA, err = writeCertificate(dir); err != nil {
		return nil, err
	}
	return r, reservePorts(&r.Port, &r.TLSPort)
}

// Start runs the server with settings at the end of its file, and waits until it answers.
func (r *Redis) Start(ctx context.Context, settings string) error {
	err := writeFiles(r.Dir, map[string]string{"redis.conf": fmt.Sprintf(`
bind %s
port %d
tls-port %d
tls-cert-file "%[4]s/tls.crt"
tls-key-file "%[4]s/tls.key"
tls-auth-clients no
dir "%[4]s"
save ""
user admin on >%[5]s allkeys allcommands
masteruser admin
masterauth %[5]s
%s
`, Host, r.Port, r.TLSPort, r.Dir, redisAdminPassword, settings)})
	if err != nil {
		return err
	}
	return r.start(ctx, func(ctx context.Context) bool {
		_, err := r.Do(ctx, "PING")
		return err == nil
	}, r.program, filepath.Join(r.Dir, "redis.conf"))
}

// Do runs a command as the administrator on a new connection, and returns its reply as text.
func (r *Redis) Do(ctx context.Context, command string, args ...string) (string, error) {
	conn, err := redis.DialContext(ctx, "tcp", fmt.Sprintf("%s:%d", Host, r.Port),
		redis.DialUsername("admin"), redis.DialPassword(redisAdminPassword))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	reply, err := redis.DoContext(conn, ctx, command, redis.Args{}.AddFlat(args)...)
	if number, isNumber := reply.(int64); isNumber {
		return strconv.FormatInt(number, 10), err
	}
	return fmt.Sprintf("%s", reply), err
}
