PLUGIN_DIR ?= $(HOME)/.local/bin
PLUGIN_ARCHIVE = kubectl-cotuner_$(shell go env GOOS)_$(shell go env GOARCH).tar.gz
# Where the archive will be served from. Krew ignores it when it is given --archive.
PLUGIN_URL ?= https://example.com

.PHONY: install-plugin
install-plugin: build ## Install kubectl cotuner and its completion in PLUGIN_DIR (~/.local/bin).
	mkdir -p '$(PLUGIN_DIR)'
	install bin/cotuner '$(PLUGIN_DIR)/kubectl-cotuner'
	ln -sf kubectl-cotuner '$(PLUGIN_DIR)/kubectl_complete-cotuner'

.PHONY: plugin
plugin: build notices ## Put the plugin's archive and its Krew manifest in dist/.
	mkdir -p dist/plugin
	cp bin/cotuner dist/plugin/kubectl-cotuner
	cp LICENSE bin/THIRD_PARTY_NOTICES dist/plugin/
	tar -C dist/plugin -czf dist/$(PLUGIN_ARCHIVE) kubectl-cotuner LICENSE THIRD_PARTY_NOTICES
	rm -r dist/plugin
	sed -e '/^#/d; s|@VERSION@|$(CHART_VERSION)|; s|@OS@|$(shell go env GOOS)|; s|@ARCH@|$(shell go env GOARCH)|' \
		-e "s|@URI@|$(PLUGIN_URL)/$(PLUGIN_ARCHIVE)|; s|@SHA256@|$$(shasum -a 256 dist/$(PLUGIN_ARCHIVE) | cut -d ' ' -f 1)|" \
		.krew.yaml > dist/cotuner.yaml

.PHONY: test-browser
test-browser: ## Test the HTML pages in a browser (Debian: chromium).
	go test -tags browser -run Chromium ./internal/cli/report/ ./internal/cli/assess/

.PHONY: bench-cli
bench-cli: build tools ## Time the commands against an API server with 1,000 VMs.
	go test -run '^$$' -bench Commands -benchtime 5x -timeout 20m ./internal/cli/

.PHONY: bench-assess
bench-assess: build tools ## Time assess on 1,000 VMs with 14 days of history. Takes 5 GB in TMPDIR.
	@hack/tools.sh promtool
	go test -run '^$$' -bench Assess -benchtime 1x -timeout 60m ./internal/cli/
