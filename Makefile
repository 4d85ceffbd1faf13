SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := build

TOOLS := $(CURDIR)/bin/tools
CONTROLLER_GEN := $(TOOLS)/controller-gen
CONTROLLER_GEN_VERSION := v0.22.0
# The build tags of tests that need more than make tools fetches.
TAGS := apps,xen,browser,upgrade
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
	@hack/tools.sh etcd kube-apiserver kubectl helm prometheus prometheus-native victoria-metrics

$(CONTROLLER_GEN):
	GOBIN=$(TOOLS) go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)

.PHONY: generate-api
generate-api: $(CONTROLLER_GEN)
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=config/crd/bases

.PHONY: generate
generate: generate-chart generate-standin generate-docs ## Regenerate code, CRDs, roles and the API reference.

.PHONY: generate-docs
generate-docs: generate-api
	go run ./hack/apidocs config/crd/bases/*.yaml > docs/api.md

# Most tests wait on a control plane, so more run at once than there are cores.
.PHONY: test
test: build tools ## Run the unit, property and API-server tests.
	@hack/tools.sh promtool
	go test -timeout 20m -parallel 12 ./...

GENERATED := api config charts/cotuner/generated test/standin/crds docs/api.md go.mod go.sum
checksum = find $(GENERATED) -type f -exec cksum {} + | sort

.PHONY: lint
# The linter's cache holds absolute paths, so one shared with a checkout that has since gone reports false findings.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint: lint-chart ## Run go vet and golangci-lint, and check that generated files are up to date.
	@hack/tools.sh golangci-lint
	@before=$$($(checksum)); $(MAKE) --no-print-directory --silent generate; go mod tidy; \
		diff <(echo "$$before") <($(checksum)) || { echo 'These files were out of date; commit them.' >&2; exit 1; }
	go vet -tags '$(TAGS)' ./...
	$(TOOLS)/golangci-lint run --build-tags '$(TAGS)' ./...

include $(wildcard hack/make/*.mk)
