package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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
		got, err := readTrace(path)
		if wantError == "" && (err != nil || len(got.values) != 70 || got.values[0] != 12.5) {
			t.Errorf("got %v, %v", got, err)
		}
		if wantError != "" && (err == nil || !strings.Contains(err.Error(), wantError)) {
			t.Errorf("error = %v, want %q", err, wantError)
		}
	}
}
