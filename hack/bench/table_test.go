package main

import "testing"

func TestSpliceReplacesOnlyItsOwnTable(t *testing.T) {
	speed := newTable("speed", "A", "B")
	speed.add("1", "2")
	const other = "<!-- bench:other -->\nkept\n<!-- /bench -->\n"
	want := other + "<!-- bench:speed -->\n\n| A | B |\n|---|---|\n| 1 | 2 |\n\n<!-- /bench -->\n" + other
	got, err := speed.spliceInto(other + "<!-- bench:speed -->old<!-- /bench -->\n" + other)
	if got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, broken := range []string{other, "<!-- bench:speed -->\nprose\n" + other} {
		if _, err := speed.spliceInto(broken); err == nil {
			t.Errorf("no error for %q", broken)
		}
	}
}
