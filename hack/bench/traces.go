package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	loads "cotuner.io/cotuner/internal/cli/trace"
	"cotuner.io/cotuner/internal/tuner/history/forecast"
)

// trace is a named series of loads.
type trace struct {
	name   string
	values []float64
}

// traceFile is a CSV file of loads, and the time between its rows.
type traceFile struct {
	path string
	step time.Duration
}

func parseTraceFile(text string) (traceFile, error) {
	colon := strings.LastIndex(text, ":")
	step, err := time.ParseDuration(text[colon+1:])
	if colon < 0 || err != nil || step <= 0 {
		return traceFile{}, errors.New("add the time between its rows, as in load.csv:5m")
	}
	return traceFile{text[:colon], step}, nil
}

func (f traceFile) rows(options loads.Options) (loads.Trace, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return loads.Trace{}, err
	}
	defer file.Close()
	rows, err := loads.Read(file, options)
	if err != nil {
		return rows, fmt.Errorf("%s: %w", f.path, err)
	}
	return rows, nil
}

// read reads the file as cotuner simulate does, but for its times, as the spacing is given.
func (f traceFile) read() (trace, error) {
	read, err := f.rows(loads.Options{Times: loads.IgnoreTimes})
	if err != nil {
		return trace{}, err
	}
	if len(read.Loads) < forecast.Window {
		return trace{}, fmt.Errorf("%s needs at least %d rows", f.path, forecast.Window)
	}
	return trace{filepath.Base(f.path), read.Loads}, nil
}
