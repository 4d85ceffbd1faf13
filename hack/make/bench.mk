.PHONY: bench
bench: ## Measure tuning, and update docs/benchmarks.md. TRACES names CSV files of loads, as in a.csv:5m.
	go run ./hack/bench -docs docs/benchmarks.md $(TRACES:%=-trace %)

.PHONY: bench-short
bench-short: ## Run the benchmarks on one seed, and fail if the default tuner is unsafe or loses to a rule.
	go run ./hack/bench -short -seeds 1

bin/libsvm-timer: hack/bench/libsvm/timer.c
	mkdir -p bin
	$(CC) -O2 -o $@ $< -lsvm -lm || { echo 'This needs a C compiler and LIBSVM (Debian: gcc, libsvm-dev).' >&2; exit 1; }

.PHONY: bench-libsvm
bench-libsvm: bin/libsvm-timer ## Race the SVR solver against LIBSVM, and update docs/benchmarks.md.
	go run ./hack/bench -docs docs/benchmarks.md libsvm

.PHONY: record-libsvm
record-libsvm: ## Record LIBSVM's answers anew and compare ours with them (Debian: libsvm-tools).
	go test -count 1 -run TestPredictionsMatchLIBSVM ./internal/tuner/history/forecast -record
