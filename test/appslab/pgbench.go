package main

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	pgbenchUsers = 8
	// pgbenchThink is part of each transaction, and so of the latency that pgbench reports.
	pgbenchThink = 400 * time.Millisecond
)

// pgbench is a fixed number of users who run a script. They come back when their server does.
type pgbench struct {
	mu    sync.Mutex
	total tally
}

// start runs the program until stop is called. Its script comes on standard input.
func (p *pgbench) start(ctx context.Context, command []string, script string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	command = append(command, "--no-vacuum", "--progress=1", "--time=86400", "--file=-",
		fmt.Sprint("--client=", pgbenchUsers))
	script += fmt.Sprintf("\\sleep %d ms\n", pgbenchThink.Milliseconds())
	var runs sync.WaitGroup
	runs.Go(func() {
		for ; ctx.Err() == nil; _ = sleep(ctx, pgbenchThink) {
			program := exec.CommandContext(ctx, command[0], command[1:]...)
			program.Stdin = strings.NewReader(script)
			p.follow(program)
			p.add(tally{failed: pgbenchUsers})
		}
	})
	return func() {
		cancel()
		runs.Wait()
	}
}

// follow counts what a program reports each second, until it ends or loses a user.
func (p *pgbench) follow(program *exec.Cmd) {
	output, err := program.StderrPipe()
	if err != nil || program.Start() != nil {
		return
	}
	for lines := bufio.NewScanner(output); lines.Scan() && !strings.Contains(lines.Text(), "error"); {
		var second, served, milliseconds float64
		_, err := fmt.Sscanf(lines.Text(), "progress: %f s, %f tps, lat %f ms", &second, &served, &milliseconds)
		if err == nil {
			count, latency := int(served+0.5), time.Duration(milliseconds*float64(time.Millisecond))
			p.add(tally{served: count, waited: time.Duration(count) * (latency - pgbenchThink)})
		}
	}
	_ = program.Process.Kill()
	_ = program.Wait()
}

func (p *pgbench) add(more tally) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total = tally{
		at: time.Now(), served: p.total.served + more.served, failed: p.total.failed + more.failed,
		waited: p.total.waited + more.waited,
	}
}

func (p *pgbench) tally() tally {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.total
}
