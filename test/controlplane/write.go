package controlplane

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// AcceptWrites is the flag with which Prometheus takes Write.
const AcceptWrites = "--web.enable-remote-write-receiver"

// Series is what Write stores. Its labels include __name__.
type Series struct {
	Labels  map[string]string
	Samples []Sample
}

// Sample is one scrape of a series.
type Sample struct {
	At    time.Time
	Value float64
}

// Write stores samples by remote write, so that minutes of scrapes are exact and take no time.
func (p *Prometheus) Write(ctx context.Context, all ...Series) error {
	var message []byte
	for _, series := range all {
		message = append(message, field(1, series.encode())...)
	}
	// A Snappy block of one literal.
	const literalWithLongLength = 63 << 2
	block := append(binary.AppendUvarint(nil, uint64(len(message))), literalWithLongLength)
	block = append(binary.LittleEndian.AppendUint32(block, uint32(len(message)-1)), message...)
	return p.post(ctx, "/api/v1/write", block)
}

func (p *Prometheus) post(ctx context.Context, path string, block []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL+path, bytes.NewReader(block))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Header.Set("Content-Encoding", "snappy")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	return errors.Join(err, response.Body.Close())
}

func (s Series) encode() (encoded []byte) {
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		encoded = append(encoded, field(1, append(field(1, []byte(name)), field(2, []byte(s.Labels[name]))...))...)
	}
	for _, sample := range s.Samples {
		point := protowire.AppendTag(nil, 1, protowire.Fixed64Type)
		point = protowire.AppendFixed64(point, math.Float64bits(sample.Value))
		point = protowire.AppendTag(point, 2, protowire.VarintType)
		point = protowire.AppendVarint(point, uint64(sample.At.UnixMilli()))
		encoded = append(encoded, field(2, point)...)
	}
	return encoded
}

func field(number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
}
