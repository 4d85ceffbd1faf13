.PHONY: bench-scale
bench-scale: build tools ## Measure the manager with up to 10,000 VMs.
	go run ./hack/scalebench

.PHONY: soak
soak: tools ## Run 100,000 intervals with injected faults; make test runs about a thousand. Takes SEED=n.
	go test -count 1 -timeout 90m -v ./test/soak -seed $(SEED) -tenants 16 -intervals 100000 -calm 100

CONCURRENT := ./internal/cycle ./internal/cycle/backfill ./internal/cycle/dispatch ./internal/cycle/disruption \
	./internal/parallel ./internal/application ./internal/application/live ./internal/prometheus \
	./controllers

.PHONY: build-race
build-race:
	CGO_ENABLED=1 go test -race -p 1 -run '^$$' -exec true $(CONCURRENT) >/dev/null

# Two packages at a time: the first takes as long as all others, and the controllers' tests run in real time.
.PHONY: test-race
test-race: build tools ## Run the concurrent packages under the race detector. Needs gcc.
	CGO_ENABLED=1 go test -race -timeout 20m -p 2 -parallel 6 $(CONCURRENT)
