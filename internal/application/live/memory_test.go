package live

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/heap"
)

// numbered repeats a format with the numbers from 0.
func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestAHundredLargeRepliesAtOnceTakeLittleMemory(t *testing.T) {
	const calls = 100
	for _, c := range []struct{ route, reply, want string }{
		{"http", strings.Repeat("9", 1<<20), "more than 256 KiB"},
		{"tomcat", "OK - \n" + numbered("\nName: a:n=%d\n", 50_000), "too many MBeans"},
		{"tomcat", "OK - \n" + strings.Repeat("x", 2<<20), "no MBean"},
		{"jolokia", `{"status":200,"value":{` + numbered(`"%d":{},`, 20_000) + `"":{}}}`, "too many MBeans"},
	} {
		reply := []byte(c.reply)
		var arrived sync.WaitGroup
		arrived.Add(calls)
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			arrived.Done()
			arrived.Wait()
			_, _ = w.Write(reply) // The client may hang up.
		})
		spec := everyRoute(server.Port)[c.route]
		spec.MBean = &v1alpha1.MBean{Name: "a:*", Attribute: "size"}
		route := localRoute(t, spec, login)
		errs := make([]error, calls)
		held := heap.Peak(func() {
			var readers sync.WaitGroup
			for i := range errs {
				readers.Go(func() { errs[i] = readError(t, route) })
			}
			readers.Wait()
		})
		for _, err := range errs {
			wantError(t, err, nil, c.want)
		}
		t.Logf("%s: %d MiB", c.route, held>>20)
		if held > 80<<20 {
			t.Errorf("%s held %d MiB", c.route, held>>20)
		}
	}
}

func TestALongDumpIsReadWithoutBeingKept(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "OK - \n\nName: a:n=1\nclasspath: ", strings.Repeat("x", 3<<20), "\nsize: 7\n")
	})
	spec := v1alpha1.LiveRoute{Tomcat: server, MBean: &v1alpha1.MBean{Name: "a:n=1", Attribute: "size"}}
	wantValue(t, localRoute(t, spec, login), "7")
}

func TestAReplyThatAnnouncesAGreatLengthCostsNoMemory(t *testing.T) {
	// As the header of either database's message, these letters announce megabytes.
	const banner = "SSH-2.0-OpenSSH\r\n"
	for _, c := range []struct{ route, reply string }{
		{"mysql", banner},
		{"postgresql", banner},
		{"redis", "$50000000\r\n"},
		{"redis", "*+5000000\r\n"},
		{"redis", strings.Repeat("*9000\r\n", 100)},
	} {
		route := localRoute(t, everyRoute(replay(t, c.reply))[c.route], login)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := readError(t, route)
		runtime.ReadMemStats(&after)
		wantError(t, err, nil, "check the port")
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
			t.Errorf("%s allocated %d KiB for %.20q", c.route, allocated>>10, c.reply)
		}
	}
}

func TestAResultWithCountlessColumnsDoesNotReachTheDriver(t *testing.T) {
	const twoColumns, countless = "\x01\x00\x00\x01\x02", "\x09\x00\x00\x01\xfe\x00\x00\x00\x00\x01\x00\x00\x00"
	passed, err := io.ReadAll(&packetChecker{from: strings.NewReader(twoColumns + countless)})
	if string(passed) != twoColumns || !errors.Is(err, errOversized) {
		t.Errorf("passed on %q, then %v", passed, err)
	}
}
