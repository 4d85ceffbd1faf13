package record

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"sync"
	"unicode/utf8"
)

// Version is the format that this build writes. Raise it, with a migration and a file in testdata,
// whenever a stored record would otherwise lose or change its meaning.
const Version = 2

const (
	// maxStored leaves room for metadata inside a ConfigMap's 1 MiB.
	maxStored = 1000 << 10
	// These bound both the text of a ConfigMap and the memory that it is decoded into. The largest group needs
	// about half of the first. The second is what format 1 allowed, whose record is where the index is now.
	maxGroup = 8 << 20
	maxIndex = 32 << 20
)

var (
	errNewer    = errors.New("the record is from a newer CoTuner")
	errTooLarge = errors.New("it does not fit in a ConfigMap")
)

// document is what one ConfigMap holds: an index or a record. Format 1 had only a record, of a whole VMCluster.
type document[R Record | format1] struct {
	Version int    `json:"version"`
	Index   *Index `json:"index,omitempty"`
	Record  *R     `json:"record,omitempty"`
	// PastApart means that the record's Past is in a ConfigMap of its own.
	PastApart bool `json:"pastApart,omitempty"`
}

// content has exactly one of index, record and format1 set.
type content struct {
	index     *Index
	record    *Record
	format1   *format1
	pastApart bool
}

func marshal(c content) ([]byte, error) {
	return json.Marshal(document[Record]{Version: Version, Index: c.index, Record: c.record, PastApart: c.pastApart})
}

func unmarshal(plain []byte, limit int) (content, error) {
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(plain, &head); err != nil {
		return content{}, err
	}
	switch {
	case head.Version > Version:
		return content{}, fmt.Errorf("%w (format %d; this build reads up to %d)", errNewer, head.Version, Version)
	case head.Version == 1:
		old, err := decode[format1](plain, limit)
		if err != nil {
			return content{}, err
		}
		if old.Record != nil {
			return content{format1: old.Record}, old.Record.check()
		}
	case head.Version == Version:
		found, err := decode[Record](plain, limit)
		if err != nil || found.Index != nil {
			return content{index: found.Index}, err
		}
		if found.Record != nil {
			return content{record: found.Record, pastApart: found.PastApart}, found.Record.check()
		}
	}
	return content{}, errors.New("it has no format version or no content")
}

func decode[R Record | format1](plain []byte, limit int) (found document[R], err error) {
	if !utf8.Valid(plain) {
		return found, errors.New("it is not UTF-8")
	}
	if weigh(plain, reflect.TypeFor[document[R]]()) > limit {
		return found, fmt.Errorf("it would take more than %d MiB of memory", limit>>20)
	}
	err = json.Unmarshal(plain, &found)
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

// compress refuses what could not be read again.
func compress(plain []byte) ([]byte, error) {
	if len(plain) > maxGroup || weigh(plain, reflect.TypeFor[document[Record]]()) > maxGroup {
		return nil, errTooLarge
	}
	var packed bytes.Buffer
	writer := writers.Get().(*gzip.Writer)
	defer writers.Put(writer)
	writer.Reset(&packed)
	_, err := writer.Write(plain)
	if err = errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > maxStored {
		return nil, errTooLarge
	}
	return packed.Bytes(), nil
}

func expand(packed []byte, limit int) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if len(plain) > limit {
		return nil, fmt.Errorf("it expands to more than %d MiB", limit>>20)
	}
	return plain, err
}
