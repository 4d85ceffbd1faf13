package configfile

import "testing"

var propertiesEdits = []editCase{
	{name: "among siblings", path: "max", text: "# max=1\nmax.spare=10\nmax=«200→50»\nmin=2\n"},
	{name: "colon", path: "a.b", text: "  a.b : «1→2»"},
	{name: "blank as separator", path: "a", text: "a\t«1→2»\n"},
	{name: "last one wins", path: "a", text: "a=1\na=«2→3»\n"},
	{name: "hash is not a comment", path: "a", text: "a=«1 # one→2»\n"},
	{name: "trailing blanks", path: "a", text: "a=«1  →2»\nb=1\n", read: "1", write: "2"},
	{name: "continued value", path: "a", text: "a=«1\\\n   0→2»\nb=1\n", read: "10", write: "2"},
	{name: "value on the next line", path: "a", text: "a=\\\n   «1→2»\n"},
	{name: "twin inside a continuation", path: "a", text: "a=«1→2»\njars=x,\\\na=9\n"},
	{name: "escaped backslash does not continue", path: "a", text: "dir=C:\\\\\na=«1→2»\n"},
	{name: "comment does not continue", path: "a", text: "! note \\\na=«1→2»\n"},
	{name: "escaped key", path: "a b:é", text: `a\ b\:\u00e9=«1→2»`},
	{name: "escapes", path: "a", text: `a=«\tx\=\ud83d\ude00→\ C:\\\u00e9\ »`, read: "\tx=😀", write: ` C:\é `},
	{name: "empty value", path: "a", text: "a=«→2»\nb=1"},
	{name: "key alone", path: "a", text: "a«→=2»\nb=1", write: "2"},
	{name: "key with a dangling backslash", path: "a", text: "a«\\→=2»", write: "2"},
	{name: "CR endings", path: "a", text: "b=1\ra=«1→2»\rc=1"},
	{name: "in one Spring document", path: "a", text: "b=1\n#---\na=1\na=«2→3»\n"},
}

func TestProperties(t *testing.T) {
	checkEdits(t, Properties, propertiesEdits)
	checkAdds(t, Properties, []editCase{
		{name: "empty", path: "a", text: "«→a=7\n»"},
		{name: "no last newline", path: "a", text: "b=1\nc=2«→\na=7\n»"},
		{name: "commented out", path: "a", text: "#a=1\n«→a=7\n»"},
		{name: "dangling continuation", path: "a", text: "b=1\\\n«→\na=7\n»"},
		{name: "key with separators", path: "#a b=c", text: "«→\\#a\\ b\\=c=7\n»"},
	})
	checkRefusals(t, Properties, []refusal{
		{name: "missing", path: "a", text: "ab=" + secret, want: ErrMissing, says: `"a"`},
		{name: "commented", path: "a", text: "b=1\n\n## a = " + secret, want: ErrCommentedOut, says: "line 3"},
		{
			name: "Spring's other spelling", path: "server.maxThreads", text: "\nserver.max-threads=1",
			want: ErrAmbiguous, says: "line 2",
		},
		{name: "Spring profiles", path: "a", text: "a=1\n#---\na=2\n", want: ErrAmbiguous, says: "lines 1, 3"},
		{name: "placeholder", path: "a", text: "a=${" + secret + ":5}", want: ErrAmbiguous, says: "placeholder"},
	})
}
