.PHONY: test-parsers
test-parsers: $(TOOLS)/mysqld ## Have the real servers read the files that are written. .ci/run lists their Debian packages.
	go test -tags apps ./internal/application/configfile/ ./internal/policy/parameter/
