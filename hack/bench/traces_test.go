package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestReadTrace(t *testing.T) {
	rows := "\ufefftime,value\r\n" + strings.Repeat("noon, 12.5\r\n", 70)
	for content, wantError := range map[string]string{
		rows:                   "",
		rows + "night,many\n":  "line 72",
		rows + "night,-1\n":    "line 72",
		rows + "night\n":       "line 72",
		"time,value\nnoon,1\n": "at least 64 rows",
	} {
		path := filepath.Join(t.TempDir(), "load.csv")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := traceFile{path, time.Minute}.read()
		if wantError == "" && (err != nil || len(got.values) != 70 || got.values[0] != 12.5) {
			t.Errorf("got %v, %v", got, err)
		}
		if wantError != "" && (err == nil || !strings.Contains(err.Error(), wantError)) {
			t.Errorf("error = %v, want %q", err, wantError)
		}
	}
}

func TestATraceNeedsTheTimeBetweenItsRows(t *testing.T) {
	if got, err := parseTraceFile("a:b.csv:5m"); err != nil || got != (traceFile{"a:b.csv", 5 * time.Minute}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, text := range []string{"a.csv", "a.csv:5", "a.csv:0s", "5m"} {
		if _, err := parseTraceFile(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
