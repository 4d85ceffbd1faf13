package main

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
)

// queryCounter stands between the manager and Prometheus.
type queryCounter struct {
	mutex                         sync.Mutex
	next                          http.Handler
	count, inFlight, mostInFlight int64
}

func (c *queryCounter) forwardTo(address string) error {
	target, err := url.Parse(address)
	if err != nil {
		return err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.next = httputil.NewSingleHostReverseProxy(target)
	return nil
}

func (c *queryCounter) ServeHTTP(reply http.ResponseWriter, request *http.Request) {
	c.mutex.Lock()
	next := c.next
	c.count++
	c.inFlight++
	c.mostInFlight = max(c.mostInFlight, c.inFlight)
	c.mutex.Unlock()
	defer func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.inFlight--
	}()
	next.ServeHTTP(reply, request)
}

// take returns the queries since the last call, and the most that ran at once.
func (c *queryCounter) take() (count, mostInFlight int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	count, mostInFlight = c.count, c.mostInFlight
	c.count, c.mostInFlight = 0, 0
	return count, mostInFlight
}
