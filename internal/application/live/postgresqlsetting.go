package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// postgresSetting is a setting as the running server and its files have it.
type postgresSetting struct {
	Name string `json:"-"`
	// Value counts in Unit, which is empty for a setting that is no size or duration.
	Value string `json:"setting"`
	Unit  string `json:"unit"`
	// Context says when the setting can change, and Source where this connection's value is from.
	Context string `json:"context"`
	Source  string `json:"source"`
	// Altered is what ALTER SYSTEM has stored, whether or not it is in effect.
	Altered *string `json:"altered"`
	// FilesBroken means that the server would ignore a reload. A setting that waits for a restart does not count.
	FilesBroken bool `json:"broken"`
	// WALSegment is in bytes.
	WALSegment int64 `json:"segment"`
}

const settingQuery = `
WITH files AS (SELECT * FROM pg_show_all_file_settings())
SELECT row_to_json(found) FROM (
  SELECT setting, unit, context, source,
    (SELECT setting FROM files WHERE lower(name) = $1 AND sourcefile LIKE '%postgresql.auto.conf'
      ORDER BY seqno DESC LIMIT 1) AS altered,
    EXISTS (SELECT FROM files WHERE sourcefile IS NOT NULL AND error <> 'setting could not be applied') AS broken,
    pg_size_bytes(current_setting('wal_segment_size')) AS segment
  FROM pg_settings WHERE lower(name) = $1
) AS found`

func (c postgresConn) setting(ctx context.Context, name string) (postgresSetting, error) {
	setting := postgresSetting{Name: name}
	row, err := c.ask(ctx, settingQuery, name)
	switch {
	case err != nil:
		return setting, err
	case row == "":
		return setting, fmt.Errorf("%s shows this account no setting %s; check live.variables", c.address, name)
	case json.Unmarshal([]byte(row), &setting) != nil:
		return setting, c.explain(nil)
	}
	return setting, nil
}

// reloads reports whether a reload changes the setting in the connections that are open.
func (s postgresSetting) reloads() bool {
	return slices.Contains([]string{"user", "superuser", "sighup"}, s.Context)
}

// inEffect returns the value, unless something would keep another from taking its place.
func (s postgresSetting) inEffect() (string, error) {
	value := s.spell(s.Value)
	switch {
	case s.FilesBroken:
		return "", fmt.Errorf("%w: the server can neither reload nor start from its files; "+
			"correct the error that pg_file_settings shows", ErrConflict)
	case s.Source == "command line":
		return "", fmt.Errorf("%w: %s is on the server's command line, which wins over every file; move it into one",
			ErrConflict, s.Name)
	case slices.Contains([]string{"global", "database", "user", "database user"}, s.Source):
		return "", fmt.Errorf("%w: ALTER ROLE or ALTER DATABASE has set %s for the route's account, "+
			"which hides the server's value; reset it there", ErrConflict, s.Name)
	case s.Altered == nil:
		return value, nil
	case !s.reloads():
		return "", fmt.Errorf("%w: postgresql.auto.conf sets %[2]s, and wins over the ConfigMap at a restart; "+
			"put the value in the ConfigMap, and run ALTER SYSTEM RESET %[2]s", ErrConflict, s.Name)
	case !strings.EqualFold(s.spell(*s.Altered), value):
		return value, fmt.Errorf("%w: the next reload gives %s the value %s, from postgresql.auto.conf",
			ErrDiverged, s.Name, shown(s.spell(*s.Altered)))
	}
	return value, nil
}

// takes returns ErrRejected unless a reload can put exactly that value into effect.
func (s postgresSetting) takes(value string) error {
	if !s.reloads() {
		return errNeedsRestart(s.Name)
	}
	unit, measured := postgresUnits[s.Unit]
	count, err := strconv.ParseInt(strings.TrimSuffix(value, unit.suffix), 10, 64)
	if measured && err == nil && math.Mod(float64(count), unit.factor) != 0 {
		return fmt.Errorf("%w: the server would round %s to a multiple of %s; make min and step multiples of that",
			ErrRejected, s.Name, s.spell("1"))
	}
	// A reload takes such a value, and the next start fails on it.
	if (s.Name == "min_wal_size" || s.Name == "max_wal_size") && err == nil && count < 2*s.WALSegment {
		return fmt.Errorf("%w: the server would not start with %s below two WAL segments; raise min to %dMi",
			ErrRejected, s.Name, 2*s.WALSegment>>20)
	}
	return nil
}

// postgresUnits has the units of settings, and those that a value may have.
var postgresUnits = map[string]struct {
	factor float64
	suffix string
}{
	"B": {1, BytesSuffix}, "kB": {1 << 10, BytesSuffix}, "8kB": {8 << 10, BytesSuffix}, "MB": {1 << 20, BytesSuffix},
	"GB": {1 << 30, BytesSuffix}, "TB": {1 << 40, BytesSuffix},
	"ms": {1, MillisecondsSuffix}, "s": {1e3, MillisecondsSuffix}, "min": {60e3, MillisecondsSuffix},
	"h": {3600e3, MillisecondsSuffix}, "d": {86400e3, MillisecondsSuffix},
}

var postgresNumber = regexp.MustCompile(`^\s*(-?[0-9.]+)\s*([a-zA-Z]*)\s*$`)

// spell gives equal numbers the same text, in bytes or milliseconds if they have a unit. Other text stays.
func (s postgresSetting) spell(text string) string {
	parts := postgresNumber.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	unitName := cmp.Or(parts[2], s.Unit)
	unit, known := postgresUnits[unitName]
	switch {
	case err == nil && known:
		return strconv.FormatFloat(number*unit.factor, 'f', -1, 64) + unit.suffix
	case err == nil && unitName == "":
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	// Without its unit, the number would be taken for bytes or seconds.
	return parts[1] + " " + unitName
}
