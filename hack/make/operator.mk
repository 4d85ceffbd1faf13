.PHONY: bench-scale
bench-scale: build tools ## Measure the manager with 100 and 1,000 VMs. Takes about 15 minutes.
	go run ./hack/scalebench

.PHONY: soak
soak: tools ## Run 10,000 intervals with injected faults; make test runs over a hundred. Takes SEED=n.
	go test -count 1 -timeout 60m -v ./test/soak -seed $(SEED) -tenants 20 -intervals 500 -calm 50
