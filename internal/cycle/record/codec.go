package record

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
)

// Version is the format that this build writes. Raise it, with a migration and a file in testdata,
// whenever a stored record would otherwise lose or change its meaning.
const Version = 2

const (
	// maxStored leaves room for metadata inside a ConfigMap's 1 MiB.
	maxStored = 1000 << 10
	// These bound the memory that reading a record takes. The largest group's has a fraction of each.
	maxExpanded = 16 << 20
	maxObjects  = 200_000
)

var (
	errNewer    = errors.New("the record is from a newer CoTuner")
	errTooLarge = errors.New("it does not fit in a ConfigMap")
)

// document is what one ConfigMap holds: an index or a record. Format 1 had only a record, of a whole VMCluster.
type document[R Record | format1 | json.RawMessage] struct {
	Version int    `json:"version"`
	Index   *Index `json:"index,omitempty"`
	Record  *R     `json:"record,omitempty"`
}

// content has exactly one field set.
type content struct {
	index   *Index
	record  *Record
	format1 *format1
}

func marshal(index *Index, record *Record) ([]byte, error) {
	return json.Marshal(document[Record]{Version: Version, Index: index, Record: record})
}

func unmarshal(plain []byte) (found content, err error) {
	if bytes.Count(plain, []byte("{")) > maxObjects {
		return found, fmt.Errorf("it has more than %d objects", maxObjects)
	}
	var outer document[json.RawMessage]
	err = json.Unmarshal(plain, &outer)
	switch {
	case outer.Version > Version:
		return found, fmt.Errorf("%w (format %d; this build reads up to %d)", errNewer, outer.Version, Version)
	case err != nil:
		return found, err
	case outer.Version == Version && outer.Index != nil:
		found.index = outer.Index
	case outer.Version == Version && outer.Record != nil:
		found.record = new(Record)
		err = errors.Join(json.Unmarshal(*outer.Record, found.record), found.record.check())
	case outer.Version == 1 && outer.Record != nil:
		found.format1 = new(format1)
		err = errors.Join(json.Unmarshal(*outer.Record, found.format1), found.format1.check())
	default:
		err = errors.New("it has no format version or no content")
	}
	return found, err
}

// check refuses the nulls that no build writes, so that no reader has to expect them.
func (r *Record) check() error {
	null := slices.Contains(r.Operations, nil)
	for _, vm := range r.VMs {
		null = null || vm == nil
	}
	for _, app := range r.Apps {
		null = null || app == nil || slices.Contains(slices.Collect(maps.Values(app.Parameters)), nil)
	}
	if null {
		return errors.New("it has a null entry")
	}
	return nil
}

// writers are reused, as each takes about a MiB to make.
var writers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func compress(plain []byte) ([]byte, error) {
	var packed bytes.Buffer
	writer := writers.Get().(*gzip.Writer)
	defer writers.Put(writer)
	writer.Reset(&packed)
	_, err := writer.Write(plain)
	if err = errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > maxStored || len(plain) > maxExpanded {
		return nil, errTooLarge
	}
	return packed.Bytes(), nil
}

func expand(packed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(reader, maxExpanded+1))
	if len(plain) > maxExpanded {
		return nil, fmt.Errorf("it expands to more than %d MiB", maxExpanded>>20)
	}
	return plain, err
}
