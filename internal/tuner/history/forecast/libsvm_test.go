package forecast

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "ask svm-train and svm-predict anew, and rewrite "+answersFile)

const answersFile = "testdata/libsvm.json"

type comparison struct {
	settings      Settings
	train, probes []Sample
}

func comparisons() map[string]comparison {
	all := map[string]comparison{}
	for name, kind := range map[string]Kind{"epsilon": Epsilon, "nu": Nu} {
		var series Series
		feed(&series, daily(48, 0.05), 200, 2)
		window := series.Samples()
		feed(&series, daily(48, 0.1), 12, 2)
		all[name+"/series window"] = comparison{DefaultSettings(kind), window, series.Samples()[Window-12:]}

		add := func(title string, c, gamma, margin float64, n, dimensions int, grid float64) {
			settings := Settings{Kind: kind, C: c, Gamma: gamma, Epsilon: margin / 2, Nu: margin, Tolerance: 1e-5}
			all[name+"/"+title] = comparison{
				settings, surface(1, n, dimensions, grid), surface(2, 12, dimensions, 1e-3),
			}
		}
		add("curve", 1, 1, 0.2, 60, 1, 1e-3)
		add("many samples", 10, 0.25, 0.3, 300, 6, 1e-3)
		add("few samples", 1, 0.5, 0.5, 5, 2, 1e-3)
		add("repeated inputs", 5, 2, 0.1, 80, 2, 0.5)
		add("tight bound", 0.05, 0.5, 0.9, 51, 3, 1e-3)
	}
	return all
}

func TestPredictionsMatchLIBSVM(t *testing.T) {
	if *record {
		recordAnswers(t)
	}
	var answers map[string][]float64
	if err := json.Unmarshal(must(os.ReadFile(answersFile))(t), &answers); err != nil {
		t.Fatal(err)
	}
	for name, c := range comparisons() {
		t.Run(name, func(t *testing.T) {
			if len(answers[name]) != len(c.probes) {
				t.Fatal("no recorded answers; run make record-libsvm")
			}
			model := Fit(c.settings, c.train, nil)
			for i, probe := range c.probes {
				if got, want := model.Predict(probe.X), answers[name][i]; math.Abs(got-want) > 1e-3 {
					t.Errorf("probe %d = %.6f, LIBSVM says %.6f", i, got, want)
				}
			}
		})
	}
}

func recordAnswers(t *testing.T) {
	answers := map[string][]float64{}
	for name, c := range comparisons() {
		answers[name] = askLIBSVM(t, c)
	}
	if err := os.WriteFile(answersFile, append(must(json.MarshalIndent(answers, "", " "))(t), '\n'),
		0o644); err != nil {
		t.Fatal(err)
	}
}

func askLIBSVM(t *testing.T, c comparison) []float64 {
	dir := t.TempDir()
	for file, samples := range map[string][]Sample{"train": c.train, "probes": c.probes} {
		var text []byte
		for _, sample := range samples {
			text = fmt.Append(text, sample.Y)
			for d, x := range sample.X {
				text = fmt.Appendf(text, " %d:%v", d+1, x)
			}
			text = append(text, '\n')
		}
		if err := os.WriteFile(filepath.Join(dir, file), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := c.settings
	for _, line := range []string{
		fmt.Sprintf("svm-train -t 2 -s %d -c %v -g %v -p %v -n %v -e %v train model",
			map[Kind]int{Epsilon: 3, Nu: 4}[s.Kind], s.C, s.Gamma, s.Epsilon, s.Nu, s.Tolerance),
		"svm-predict probes model answers",
	} {
		words := strings.Fields(line)
		command := exec.CommandContext(t.Context(), words[0], words[1:]...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s (Debian: libsvm-tools): %v\n%s", line, err, output)
		}
	}
	var answers []float64
	for word := range strings.FieldsSeq(string(must(os.ReadFile(filepath.Join(dir, "answers")))(t))) {
		answers = append(answers, must(strconv.ParseFloat(word, 64))(t))
	}
	return answers
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
