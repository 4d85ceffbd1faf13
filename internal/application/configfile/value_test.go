package configfile

import "testing"

var valueEdits = []editCase{
	{name: "flat key", text: "«200→50»"},
	{name: "suffix", text: "«8G→4294967296»"},
	{name: "block scalar's newline", text: " «200→50»\n"},
	{name: "a preset's path is ignored", path: "maxThreads", text: "«a b→c;d»"},
}

func TestValue(t *testing.T) {
	checkEdits(t, Value, valueEdits)
	checkAdds(t, Value, []editCase{
		{name: "empty", text: "«→7»"}, {name: "blank", text: "«→7»\n"}, {name: "present", text: "«1→7»"},
	})
	checkRefusals(t, Value, []refusal{
		{name: "empty", want: ErrMissing},
		{name: "a whole file", text: "a=1\npassword=" + secret, want: ErrMalformed, says: "set the format"},
	})
}
