# These targets need Debian's tomcat10, tomcat10-admin, mariadb-server, libmariadb-java,
# libjolokia-core-java, postgresql, redis-server and default-jdk-headless. The labs also need to create cgroups.

# Debian has no MySQL. Without micromamba, link a mysqld of version 8 here yourself.
$(TOOLS)/mysqld:
	micromamba create -y -q -p $(TOOLS)/conda/mysqld -c conda-forge 'mysql-server=8.4' >/dev/null
	ln -sf conda/mysqld/bin/mysqld $@

# Debian 12 has no Valkey either.
$(TOOLS)/valkey-server:
	micromamba create -y -q -p $(TOOLS)/conda/valkey -c conda-forge 'valkey-server=9' >/dev/null
	ln -sf conda/valkey/bin/valkey-server $@

.PHONY: test-apps
test-apps: $(TOOLS)/mysqld $(TOOLS)/valkey-server ## Test the live routes against the real servers.
	go test -tags apps -timeout 20m ./internal/application/live/
	go test -tags apps -run OnARealServer ./internal/application/

.PHONY: build-appslab
build-appslab:
	go build -o bin/appslab ./test/appslab

.PHONY: e2e-apps
e2e-apps: build tools build-appslab ## Tune real Tomcat and MariaDB from a starved start, then restart them.
	bin/appslab full

.PHONY: e2e-apps-short
e2e-apps-short: build tools build-appslab ## The same with fewer intervals, for CI.
	bin/appslab short

.PHONY: e2e-apps-compare
e2e-apps-compare: build tools build-appslab ## Compare with VM-only and application-only tuning, and trim an oversized start.
	bin/appslab compare

.PHONY: e2e-postgres
e2e-postgres: build tools build-appslab ## Tune a real PostgreSQL under pgbench, and compare with stock settings and PGTune.
	bin/appslab postgres

.PHONY: e2e-postgres-short
e2e-postgres-short: build tools build-appslab ## Relieve a PostgreSQL that is too small for its stock settings, for CI.
	bin/appslab postgres-short
