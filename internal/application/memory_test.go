package application

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/test/heap"
)

// denseYAML is 977 KiB, and takes about 80 MiB to parse.
var denseYAML = "size: 7\nlist: [" + strings.Repeat("0,", 500_000) + "0]\n"

func wantSeven(t *testing.T, session *Session, p parameter.Parameter) {
	t.Helper()
	if stored := session.ReadFile(t.Context(), p); !stored.Has(7) {
		t.Errorf("%s: got %+v", p.File, stored)
	}
}

func TestAHundredPassesReadDenseFilesWithinTheMemoryOfOne(t *testing.T) {
	for _, namespaces := range []int{1, 100} {
		heavyReadings.Clear()
		api := &anyName{text: func(name string) string { return denseYAML + "# " + name }}
		var files []parameter.Parameter
		for i := range 4 {
			files = append(files, setting(t, fmt.Sprint("dense-", i), "size"))
		}
		sessions := make([]Session, 100)
		held := heap.Peak(func() {
			var passes sync.WaitGroup
			for i := range sessions {
				sessions[i] = Session{Client: api, Namespace: fmt.Sprint("tenant-", i%namespaces)}
				passes.Go(func() {
					for n := range files {
						wantSeven(t, &sessions[i], files[(i+n)%len(files)])
					}
				})
			}
			passes.Wait()
		})
		// A collection may count one tree that is being dropped and the next that is being built.
		if held > 170<<20 {
			t.Errorf("passes in %d namespaces held %d MiB", namespaces, held>>20)
		}
		t.Logf("%d namespaces: %d MiB", namespaces, held>>20)
		runtime.KeepAlive(sessions)
	}
}

func TestASessionKeepsLittleOfWhatItHasRead(t *testing.T) {
	for _, size := range []int{8 << 10, 1000 << 10} {
		text := "size: 7\n#" + strings.Repeat("x", size)
		session := &Session{Client: &anyName{text: func(name string) string { return text + name }}}
		before := heap.Live()
		for i := range 32 {
			name := fmt.Sprint("large-", i)
			wantSeven(t, session, setting(t, name, "size"))
			if _, _, problem := session.credentials(t.Context(), name); problem != nil {
				t.Fatal(problem)
			}
		}
		if kept := heap.Live() - before; kept > 256<<10 {
			t.Errorf("of objects with %d KiB, %d KiB are kept", size>>10, kept>>10)
		}
		runtime.KeepAlive(session)
	}
}

func TestASmallConfigMapIsAskedForOnce(t *testing.T) {
	api := &anyName{text: func(string) string { return "a: 7\nb: 7\n" }}
	session := &Session{Client: api}
	wantSeven(t, session, setting(t, "small", "a"))
	wantSeven(t, session, setting(t, "small", "b"))
	if gets := api.gets.Load(); gets != 1 {
		t.Errorf("it was asked for %d times", gets)
	}
}

func TestOnlyAHeavyFileThatHasChangedWaitsForOthers(t *testing.T) {
	text := "size: 7\n#" + strings.Repeat("x", 100<<10)
	api := &anyName{text: func(name string) string {
		if name == "small" {
			return "size: 7"
		}
		return text
	}}
	heavy := setting(t, "heavy", "size")
	wantSeven(t, &Session{Client: api}, heavy)

	must(t, heavyLane.do(t.Context(), "busy", func() error {
		wantSeven(t, &Session{Client: api}, setting(t, "small", "size"))
		wantSeven(t, &Session{Client: api}, heavy)

		text = strings.Replace(text, "7", "8", 1)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		stored := (&Session{Client: api}).ReadFile(ctx, heavy)
		if stored.Value != nil || fault.ReasonOf(stored.Fault) != "ConfigMapUnreadable" {
			t.Errorf("while the lane is taken: got %+v", stored)
		}
		return nil
	}))
	if stored := (&Session{Client: api}).ReadFile(t.Context(), heavy); !stored.Has(8) {
		t.Errorf("after the edit: got %+v", stored)
	}
}

func TestOversizedCredentialsAreRefused(t *testing.T) {
	session := &Session{Client: &anyName{text: func(string) string { return strings.Repeat("x", 500<<10) }}}
	for _, key := range []string{"password", "ca.crt"} {
		if _, _, problem := session.credentials(t.Context(), key); fault.ReasonOf(problem) != "SecretUnreadable" {
			t.Errorf("%s: got %v", key, problem)
		}
	}
}
