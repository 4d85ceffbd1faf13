package controlplane

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// The kernel gives ports from 32768 up to whoever listens on port 0 or connects, so one of those may be gone
// by the time that its server starts, or starts again.
const (
	firstPort = 20000
	portCount = 12768
)

var loopback = net.IPv4(127, 0, 0, 1)

// claims holds the UDP port of each TCP port that is reserved. That tells every other test process to keep off it,
// and ends with this one.
var claims struct {
	sync.Mutex
	sockets []*net.UDPConn
}

// ReservePort returns a loopback port that nothing listens on, and that no other call gets while this process runs.
func ReservePort() (int32, error) {
	return reserveFrom(rand.IntN(portCount))
}

// ReserveAddress is ReservePort as a host:port.
func ReserveAddress() (string, error) {
	port, err := ReservePort()
	return fmt.Sprint(loopback, ":", port), err
}

func reserveFrom(offset int) (int32, error) {
	var err error
	for i := range portCount {
		port := firstPort + (offset+i)%portCount
		if err = claim(port); err == nil {
			return int32(port), nil
		}
	}
	return 0, fmt.Errorf("no loopback port is free: %w", err)
}

func claim(port int) error {
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: loopback, Port: port})
	if err != nil {
		return err
	}
	claims.Lock()
	defer claims.Unlock()
	claims.sockets = append(claims.sockets, socket)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback, Port: port})
	if err != nil {
		return err
	}
	return listener.Close()
}
