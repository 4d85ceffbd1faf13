package live

import (
	"bytes"
	"io"
	"testing"
)

func FuzzAPostgreSQLValueHasOneSpelling(f *testing.F) {
	for _, text := range []string{"4096", "1.5 GB", "-1", "5min", "on", "1.10", "7 parsecs", "1.2.3"} {
		f.Add(text, "kB")
		f.Add(text, "")
	}
	f.Fuzz(func(t *testing.T, text, unit string) {
		setting := postgresSetting{Unit: unit}
		if _, known := postgresUnits[unit]; !known {
			setting.Unit = ""
		}
		if once := setting.spell(text); setting.spell(once) != once {
			t.Errorf("%q is spelled %q, and then %q", text, once, setting.spell(once))
		}
	})
}

func TestAUnitThatIsNotKnownIsNotDropped(t *testing.T) {
	// A server that was built with larger pages counts in them.
	if got := (postgresSetting{Unit: "32kB"}).spell("100"); got != "100 32kB" {
		t.Errorf("got %q", got)
	}
}

func FuzzRedisRepliesPassUnchangedOrNotAtAll(f *testing.F) {
	for _, reply := range []string{"+OK\r\n", "$-1\r\n", "*2\r\n$2\r\nhz\r\n$2\r\n10\r\n", "$9999999\r\n", "\n"} {
		f.Add([]byte(reply))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		passed, _ := io.ReadAll(newLengthChecker(bytes.NewReader(reply)))
		if !bytes.HasPrefix(reply, passed) || len(passed) > 0 && !bytes.HasSuffix(passed, []byte("\n")) {
			t.Errorf("%q was passed on as %q", reply, passed)
		}
		if memory, complete := parseRedisMemory(string(reply)); complete && (memory.limit < 0 || memory.fixed < 0) {
			t.Errorf("%q was read as %+v", reply, memory)
		}
	})
}
