package configfile

import (
	"strings"
	"testing"
)

func in(dialect Dialect, name, path, text string) editCase {
	return editCase{name: string(dialect) + " " + name, path: path, text: text, dialect: dialect}
}

var (
	directiveEdits = []editCase{
		in(PostgreSQL, "the last counts", "work_mem", "work_mem = 1MB\nWork_Mem=«4MB→8MB»#x\n#work_mem = 2MB\n"),
		in(PostgreSQL, "no equals sign", "work_mem", "work_mem_x = 1\n\twork_mem «4MB→8MB»\t\t# min 64kB\n"),
		in(PostgreSQL, "quotes stay", "work_mem", "work_mem = '«1.5 GB→8MB»' # it's\n"),
		{
			name: "PostgreSQL takes single quotes only", path: "a", dialect: PostgreSQL,
			text: `a = «'it''s'→'a "b\' \\'»` + "\n", read: "it's", write: `a "b' \`,
		},
		in(Redis, "the last counts", "maxmemory", "maxmemory 1g\n  MAXMEMORY «2g→1536mb» \nmaxmemory-policy x\n"),
		in(Redis, "quotes stay", "maxmemory", "# maxmemory <bytes>\nmaxmemory \"«2g→3gb»\"\n"),
		in(Nginx, "on one line", "worker_connections", "events{worker_connections «768→1024»;} # x;\n"),
		in(Nginx, "marks in strings", "a", "log_format m '{\"a\": 1; }' \"a 2;\";\nset $b ${c}#d;\na\n «1→2»\n;"),
		{
			name: "Nginx in a block", path: "keepalive_timeout", section: "http", dialect: Nginx,
			text: "http {\n server { keepalive_timeout 5; }\n keepalive_timeout «65→30s»;\n}\n",
		},
	}
	phpEdits = []editCase{
		in(PHP, "the last counts", "pm.max_children", "[www]\npm.max_children = 5\npm.max_children = «8→9»;x\n"),
	}
	jvmEdits = []editCase{
		in(JVM, "the last option counts", `-Xmx(\w+)`, "# heap\n-Xmx1g -server\n-Xmx«2g→3g»\n#-Xmx4g\n"),
	}
)

func TestAServersOwnRulesFindTheValue(t *testing.T) {
	checkEdits(t, Directive, directiveEdits)
	checkEdits(t, INI, phpEdits)
	checkEdits(t, Regex, jvmEdits)
}

func TestADirectiveIsAddedLast(t *testing.T) {
	checkAdds(t, INI, []editCase{in(PostgreSQL, "commented", "a", "#a = 1\ninclude 'b'\n«→a = 7\n»")})
	checkAdds(t, Directive, []editCase{in(Redis, "no last newline", "a", "b 1\nc 2«→\na 7\n»")})
}

func TestWhatADialectLeavesOpenIsRefused(t *testing.T) {
	for _, c := range []struct {
		at   Locator
		text string
		want error
		says string
	}{
		{locator(INI, "a", "", PostgreSQL), "a = 4 MB\n", ErrMalformed, "exactly one value"},
		{locator(Directive, "save", "", Redis), "\nsave 900 " + secret, ErrMalformed, "line 2"},
		{locator(Directive, "a", "", Nginx), "b { a 1; }\nc { a 2; }", ErrAmbiguous, "lines 1, 2"},
		{locator(Directive, "a", "", Nginx), "a 1 2;", ErrMalformed, "exactly one value"},
		{locator(Directive, "a", "", Nginx), "a 1; }", ErrMalformed, "braces"},
		{locator(Directive, "a", "", Nginx), strings.Repeat("{", 1000), ErrMalformed, "braces"},
		{locator(Directive, "a", "", Nginx), "# a 1;\n", ErrMissing, "yourself"},
		{locator(INI, "a", "", PHP), "[one]\na=1\n[two]\na=2\n", ErrAmbiguous, "section"},
		{locator(Regex, `-Xmx(\w+)`, "", JVM), "A=-Xmx1g\nB=-Xmx2g\n", ErrAmbiguous, "lines 1, 2"},
	} {
		_, err := Add(c.text, c.at, "7")
		refusal{want: c.want, says: c.says}.check(t, err)
	}
}

func TestJSONMayEscapeAnEmoji(t *testing.T) {
	checkEdits(t, YAML, []editCase{{
		name: "surrogates", path: "pool.size",
		text: "{\n\t" + `"a": "\ud83d\uDE00 \u00e9 \\ud83d", "pool": {"b": "\ud83d\ude00", "size": «4→8»}` + "\n}\n",
	}, {
		name: "slashes", path: "size", text: `{"url":"http:\/\/a\/b","size":«4→8»}`,
	}})
}

func TestAnAttributeIsFoundBesideAnother(t *testing.T) {
	const path = "//C/@threads/../@executor"
	checkEdits(t, XML, []editCase{
		{name: "narrowed", path: path, text: `<S><C executor="a"/><C threads="1" executor="«b→c»"/></S>`},
		{name: "yet to be added", path: path, text: `<S><C executor="«a→b»"/></S>`},
	})
}
