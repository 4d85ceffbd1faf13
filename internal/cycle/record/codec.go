package record

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Version is the format that this build writes. Raise it, with a migration and a file in testdata,
// whenever a stored record would otherwise lose or change its meaning.
const Version = 1

const (
	// maxStored leaves room for metadata inside a ConfigMap's 1 MiB.
	maxStored   = 1000 << 10
	maxExpanded = 32 << 20
)

// ErrNewer means that a later release wrote the record.
var ErrNewer = errors.New("the record is from a newer CoTuner")

type envelope[T Record | json.RawMessage] struct {
	Version int `json:"version"`
	Record  *T  `json:"record"`
}

func marshal(record *Record) ([]byte, error) {
	return json.Marshal(envelope[Record]{Version: Version, Record: record})
}

func unmarshal(plain []byte) (*Record, error) {
	var outer envelope[json.RawMessage]
	if err := json.Unmarshal(plain, &outer); err != nil {
		return nil, err
	}
	switch {
	case outer.Version > Version:
		return nil, fmt.Errorf("%w (format %d; this build reads up to %d)", ErrNewer, outer.Version, Version)
	case outer.Version < 1 || outer.Record == nil:
		return nil, errors.New("it has no format version or no content")
	}
	record := new(Record)
	return record, json.Unmarshal(*outer.Record, record)
}

func compress(plain []byte) ([]byte, error) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(plain)
	if err = errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > maxStored {
		return nil, fmt.Errorf("it takes %d KiB, over the limit of %d KiB; split the VMCluster", packed.Len()>>10, maxStored>>10)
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
