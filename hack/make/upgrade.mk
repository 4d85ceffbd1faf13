# The commit of release 0.1.0.
FORMER := eb8ee2274050ed8bafbd91bb75241d3a1f40753d
FORMER_TREE := bin/former/$(FORMER)

$(FORMER_TREE)/bin/cotuner:
	@git cat-file -e '$(FORMER)^{commit}' 2>/dev/null || { \
		echo 'The upgrade test builds commit $(FORMER), which this checkout lacks.' >&2; \
		echo 'Run git fetch --unshallow, or use a full clone.' >&2; exit 1; }
	rm -rf $(FORMER_TREE)
	mkdir -p $(FORMER_TREE)
	git archive $(FORMER) | tar -x -C $(FORMER_TREE)
	go build -C $(FORMER_TREE) -buildvcs=false -ldflags '-s -w' -o bin/cotuner .

.PHONY: e2e-upgrade
e2e-upgrade: $(FORMER_TREE)/bin/cotuner build tools ## Let release 0.1.0 tune, and upgrade it with helm in mid-change.
	go test -tags upgrade -count 1 -timeout 15m -v ./test/upgrade -former $(CURDIR)/$(FORMER_TREE)
