//go:build apps

package configfile

import (
	"encoding/hex"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func run(t *testing.T, debianPackage, input string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var complaints strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s, from the Debian package %s: %v\n%s", command[0], debianPackage, err, &complaints)
	}
	return string(output)
}

func TestMariaDBReadsWhatWasWritten(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "my.cnf")
	check := func(c editCase, text, value string) {
		t.Helper()
		edited, err := Add(text, locator(INI, c.path, c.section, ""), value)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(edited), 0o600); err != nil {
			t.Fatal(err)
		}
		help := run(t, "mariadb-server", "", "/usr/sbin/mariadbd", "--defaults-file="+file, "--datadir="+dir,
			"--help", "--verbose")
		row := regexp.MustCompile(`(?m)^` + strings.ReplaceAll(c.path, "_", "-") + ` +(.*)$`).FindStringSubmatch(help)
		if row == nil || row[1] != strings.TrimLeft(value, " ") {
			t.Errorf("%s: from %q the server read %q; want %q", c.name, edited, row, value)
		}
	}
	for _, c := range optionEdits {
		_, value := c.values()
		check(c, c.before(), value)
		check(c, savedForms["CRLF"](c.before()), value)
	}
	for _, c := range optionAdds {
		check(c, c.before(), "7")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		for _, text := range []string{"[mysqld]\ninit_connect=a # b\n", "[mysqld]\ninit_connect='a'\n"} {
			check(mysqld("awkward value", "init_connect", text), text, awkwardValue(random))
		}
	}
}

func TestJavaReadsPropertiesAlike(t *testing.T) {
	l := Locator{Format: Properties, Path: "a"}
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{
		"a", "a", "a=", "b", "1", "=", ":", " ", "\t", "\f", "\n", "\n", "\r\n", "\r", `\`, "\\\n", `\\`, `\u0061`,
		`\t`, "#", "!", "é",
	}
	var texts []string
	for range 20000 {
		var text strings.Builder
		for range 1 + random.IntN(10) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		edited, err := Add(text.String(), l, awkwardValue(random))
		if err != nil {
			t.Errorf("%q: %v", &text, err)
			continue
		}
		texts = append(texts, text.String(), edited)
	}
	answers := strings.Fields(run(t, "default-jdk-headless", strings.Join(texts, "\x00"), "java",
		"testdata/PrintProperty.java"))
	if len(answers) != len(texts) {
		t.Fatalf("got %d answers for %d texts", len(answers), len(texts))
	}
	for i, text := range texts {
		java, _ := hex.DecodeString(answers[i][1:])
		got, err := Read(text, l)
		rest, alike := strings.CutPrefix(string(java), got)
		if edited := i%2 == 1; !edited {
			rest = strings.Trim(rest, " \t\f")
		}
		if (err != nil) != (answers[i] == "-") || !alike || rest != "" {
			t.Errorf("%q: got %q, %v; Java read %s%q", text, got, err, answers[i][:1], java)
		}
	}
}

func TestTomcatsOwnFiles(t *testing.T) {
	for _, c := range []struct {
		file          string
		at            Locator
		before, after string
	}{
		{"server.xml", locator(XML, maxThreads, "", ""), "", `maxThreads="7"`},
		{"web.xml", locator(XML, sessionTimeout, "", ""), "30", "7"},
		{
			"web.xml",
			locator(XML, "//servlet[servlet-name='default']/init-param[param-name='debug']/param-value", "", ""),
			"0", "7",
		},
		{"catalina.properties", locator(Properties, "tomcat.util.buf.StringCache.byte.enabled", "", ""), "true", "7"},
	} {
		text, err := os.ReadFile(filepath.Join("/usr/share/tomcat10/etc", c.file))
		if err != nil {
			t.Fatalf("install the Debian package tomcat10: %v", err)
		}
		edited, err := Add(string(text), c.at, "7")
		before, after := removed(string(text), edited), removed(edited, string(text))
		if err != nil || before != c.before || strings.TrimSpace(after) != c.after {
			t.Errorf("%s: %.80q became %.80q, %v", c.file, before, after, err)
		}
	}
}
