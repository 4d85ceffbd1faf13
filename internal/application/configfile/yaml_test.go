package configfile

import "testing"

const threads = "server.tomcat.threads.max"

var yamlEdits = []editCase{
	{
		name: "nested", path: threads,
		text: "# Café\nserver:\n\n    tomcat:\n      threads:\n        max:   «200→50» # peak\n        min: 1\n",
	},
	{name: "dotted", path: threads, text: "server.tomcat.threads.max: «200→50»"},
	{name: "partly dotted", path: threads, text: "server:\n  port: 1\nserver.tomcat:\n  \"threads.max\": «200→50»\n"},
	{name: "quoted in the path", path: `.a["b[0]"]."d.e"`, text: "a:\n  b[0]:\n    d.e: «1→2»\n"},
	{name: "flow after wide characters", path: "a.b", text: "a: {é😀: ü, b: «1→2», c: 3}\n"},
	{name: "on the first line", path: "a", text: "a: «1→-2»\n"},
	{name: "double quotes", path: "a", text: `a: «"\x41\""→"2"» # x`, read: `A"`, write: "2"},
	{name: "single quotes", path: "a", text: `a: «'it''s'→'''2'''»`, read: "it's", write: "'2'"},
	{name: "needs quotes", path: "a", text: `a: «x y→"b: [c] #d"»`, read: "x y", write: "b: [c] #d"},
	{name: "text that looks boolean", path: "a", text: `a: «auto→"off"»`, read: "auto", write: "off"},
	{name: "boolean stays boolean", path: "a", text: `a: «on→off»`},
	{name: "no value", path: "a", text: "a:«→ 2» # x\nb: 1\n", write: "2"},
	{name: "value on the next line", path: "a", text: "a:\n  «1→2»\n"},
	{name: "index", path: "pools[1].size", text: "pools:\n- size: 1\n- size: «2→3»\n"},
	{
		name: "item by name", path: "env[name=MAX].value",
		text: "env:\n  - {name: MIN, value: 1}\n  - name: MAX\n    value: «2→3»\n",
	},
	{name: "list at the top", path: "[1]", text: "[1, «2→3»]"},
	{name: "in one document", path: "b", text: "a: 1\n---\nb: «2→3»\n...\n---\n"},
	{name: "chosen document", path: "a", section: "2", text: "---\na: 1\n---\na: «2→3»\n"},
	{name: "anchor and tag", path: "a", text: "a: &n !!int «1→2»\nb: *n\n"},
	{
		name: "own key hides a merged one", path: "web.max",
		text: "base: &base {max: 1}\nweb:\n  <<: *base\n  max: «2→3»\n",
	},
	{name: "twin in a block of text", path: "a", text: "note: |\n  a: 9\na: «1→2»\n"},
}

func TestYAML(t *testing.T) {
	checkEdits(t, YAML, yamlEdits)
	checkAdds(t, YAML, []editCase{
		{name: "empty", path: "a.b", text: "«→a:\n  b: 7\n»"},
		{name: "comments only", path: "a", text: "# a: 1\n«→a: 7\n»"},
		{
			name: "below a mapping", path: threads,
			text: "server:\n    «→tomcat:\n      threads:\n        max: 7\n    »port: 1\n",
		},
		{name: "in a list item", path: "p[0].b", text: "p:\n- «→b: 7\n  »a: |\n    x\n"},
		{name: "chosen document", path: "b", section: "2", text: "a: 1\n---\n«→b: 7\n»a: 2\n"},
	})
	checkRefusals(t, YAML, []refusal{
		{name: "missing", path: "a.b", text: "a: " + secret, want: ErrMissing},
		{name: "commented", path: threads, text: "server:\n  # max: " + secret, want: ErrCommentedOut, says: "line 2"},
		{name: "both spellings", path: "a.b", text: "a.b: 1\na:\n  b: 2\n", want: ErrAmbiguous, says: "lines 1, 3"},
		{
			name: "Spring's other spelling", path: "a.maxThreads", text: "a:\n  max-threads: 2\n",
			want: ErrAmbiguous, says: "line 2",
		},
		{name: "profiles", path: "a", text: "a: 1\n---\na: 2\n", want: ErrAmbiguous, says: "number of a document"},
		{name: "alias", path: "b", text: "a: &n 1\nb: *n\n", want: ErrAmbiguous, says: "alias from line 1"},
		{
			name: "merged", path: "b.max", text: "a: &a {max: 1}\nb:\n  <<: [*a]\n", want: ErrAmbiguous,
			says: "alias from line 1",
		},
		{name: "merged into itself", path: "a.b", text: "a: &a\n  <<: *a\n", want: ErrMissing},
		{name: "not a scalar", path: "a", text: "a: [1]", want: ErrAmbiguous, says: "mapping or list"},
		{name: "placeholder", path: "a", text: "a: ${MAX:200}", want: ErrAmbiguous, says: "placeholder"},
		{name: "block of text", path: "a", text: "a: |\n  1\n", want: ErrMalformed, says: "Regex"},
		{name: "folded", path: "a", text: "a: b\n  c\n", want: ErrMalformed, says: "line 1"},
		{name: "tab", path: "a", text: "a:\n\tb: " + secret, want: ErrMalformed, says: "line 2"},
		{name: "password taken for an alias", path: "a", text: "a: *" + secret, want: ErrMalformed, says: "anchors"},
	})
	checkRefusedAdds(t, YAML, []refusal{
		{name: "which document", path: "b", text: "a: 1\n---\na: 2\n", want: ErrAmbiguous, says: "2 documents"},
		{name: "below a scalar", path: "a.b", text: "a: 1\n", want: ErrMissing, says: "yourself"},
		{name: "below an alias", path: "b.c", text: "a: &a\n  d: 1\nb: *a\n", want: ErrMissing, says: "yourself"},
		{name: "list item", path: "a[1]", text: "a:\n- 1\n", want: ErrMissing, says: "yourself"},
	})
}
