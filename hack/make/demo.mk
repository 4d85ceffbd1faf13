SEED ?= 1
STRATEGY ?= Hybrid

.PHONY: demo
demo: build tools ## Assess an estate, then tune a shop. Takes SEED=n, STRATEGY=Published and KEEP=1.
	@hack/tools.sh promtool
	go build -ldflags '-s -w' -o bin/demo ./hack/demo
	@exec bin/demo -seed='$(SEED)' -strategy='$(STRATEGY)' -keep='$(or $(KEEP),0)'
