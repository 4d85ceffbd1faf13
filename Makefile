SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := build

TOOLS := $(CURDIR)/bin/tools
CONTROLLER_GEN := $(TOOLS)/controller-gen
CONTROLLER_GEN_VERSION := v0.22.0
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# One setting for every target, so that they share a build cache and the binary is static.
export CGO_ENABLED := 0

.PHONY: help
help: ## List the targets.
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 20

.PHONY: build
build: ## Build bin/cotuner.
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o bin/cotuner .

.PHONY: tools
tools: ## Fetch the programs that tests and labs run.
	@hack/tools.sh etcd kube-apiserver kubectl helm prometheus

$(CONTROLLER_GEN):
	GOBIN=$(TOOLS) go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)

.PHONY: generate-api
generate-api: $(CONTROLLER_GEN)
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=config/crd/bases

.PHONY: test
test: tools ## Run the unit, property and API-server tests.
	go test -timeout 20m ./...

include $(wildcard hack/make/*.mk)
