.PHONY: test-parsers
test-parsers: ## Compare the file editors with MariaDB's and Java's parsers (Debian: mariadb-server, tomcat10, default-jdk-headless).
	go test -tags apps ./internal/application/configfile/
