package controlplane

import (
	"net"
	"testing"
)

func TestAPortIsReservedOnceEvenBeforeItsServerStarts(t *testing.T) {
	seen := map[int32]bool{}
	for range 20 {
		port, err := reserveFrom(portCount - 10)
		if err != nil || seen[port] || port >= 32768 {
			t.Fatalf("got port %d, %v after %v; want a new one below those that the kernel gives out", port, err, seen)
		}
		seen[port] = true
	}
}

func TestAPortThatALeftOverServerHoldsIsNotReserved(t *testing.T) {
	port, err := ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	server, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback, Port: int(port)})
	if err != nil {
		t.Fatalf("a reserved port is not free for its server: %v", err)
	}
	defer server.Close()
	// As when the process that started the server is killed.
	if err := claims.sockets[len(claims.sockets)-1].Close(); err != nil {
		t.Fatal(err)
	}
	if again, err := reserveFrom(int(port) - firstPort); err != nil || again == port {
		t.Errorf("got port %d, %v; want another than the server's", again, err)
	}
}
