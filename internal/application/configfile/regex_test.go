package configfile

import "testing"

const heapFlag = `-Xmx(\w+)`

var regexEdits = []editCase{
	{name: "option string", path: `-Dthreads=(\d+)`, text: "-Xmx1g -Dthreads=«200→50» -Dthreads.min=1"},
	{name: "script", path: heapFlag, text: "#!/bin/sh\n# OPTS=-Xmx1g\nOPTS=\"$OPTS -Xmx«2g→512m»\" # was -Xmx3g\n"},
	{name: "end of line", path: `^maxmemory (.*)$`, text: "port 1\n\nmaxmemory «1gb→2gb»\nmaxmemory-policy none\n"},
	{name: "across lines", path: `\[b\]\nn=(\d+)`, text: "[a]\nn=1\n[b]\nn=«2→3»\n"},
	{name: "comment marks in strings", path: heapFlag, text: `java "-Da=b #c" '-Dd= // e' -Xmx«1g→2g»`},
	{name: "URL, glob and $#", path: heapFlag, text: "[ $# = 0 ] && java -Du=http://a/#b -cp lib/*:x -Xmx«1g→2g»"},
	{name: "after a shell separator", path: heapFlag, text: "cd /app ; java -Xmx«1g→2g»"},
	{name: "other comments", path: `n=(\d+)`, text: "; n=1\n// n=2\n<!--\nn=3\n-->\n/*\n n=4\n*/\nn=«5→6» // n=7\n"},
	{name: "apostrophe", path: `n=(\d+)`, text: "it's n=«1→2» # n=3\n"},
	{name: "marked by a comment", path: `(\d+) # tuned`, text: "a 1\nb «2→3» # tuned\n"},
	{name: "a placeholder's default", path: `\$\{MAX:-(\d+)\}`, text: "n=${MAX:-«200→50»}"},
}

func TestRegex(t *testing.T) {
	checkEdits(t, Regex, regexEdits)
	checkRefusals(t, Regex, []refusal{
		{name: "missing", path: heapFlag, text: secret, want: ErrMissing},
		{name: "group takes no part", path: `a(b)?`, text: "a", want: ErrMissing},
		{name: "commented", path: heapFlag, text: "\n  # -Xmx" + secret, want: ErrCommentedOut, says: "line 2"},
		{name: "twice", path: heapFlag, text: "-Xmx1g\n\n-Xmx" + secret, want: ErrAmbiguous, says: "lines 1, 3"},
	})
	checkRefusedAdds(t, Regex, []refusal{{name: "add", path: heapFlag, want: ErrMissing, says: "yourself"}})
}

func TestRegexRefusesValuesThatCouldBeCode(t *testing.T) {
	for _, value := range []string{"1; reboot", "$(id)", "`id`", `1"`, "1 -Dx=y", "a&b", "<a>", ""} {
		if got, err := Write("OPTS=-Xmx1g\n", Locator{Format: Regex, Path: `-Xmx(.*)`}, value); err == nil {
			t.Errorf("wrote %q", got)
		}
	}
}

func TestRegexRefusesAValueThatItWouldNotFindAgain(t *testing.T) {
	if got, err := Write("n=1\n", Locator{Format: Regex, Path: `n=(\d+)`}, "2g"); err == nil {
		t.Errorf("wrote %q", got)
	}
}
