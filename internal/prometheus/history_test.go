package prometheus

import (
	"bytes"
	"encoding/binary"
	"math"
	"net/http"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"cotuner.io/cotuner/test/controlplane"
)

// history is a real Prometheus that is given its samples by remote write,
// so that minutes of scrapes are exact and take no time.
type history struct {
	*Source
	url   string
	start time.Time
}

func newHistory(t *testing.T) history {
	t.Helper()
	url := startPrometheus(t, controlplane.PrometheusOptions{Flags: []string{"--web.enable-remote-write-receiver"}})
	return history{connect(t, url), url, time.Now().Add(-30 * time.Minute).Truncate(time.Second)}
}

type sample struct {
	at    time.Duration
	value float64
}

// staleMarker is what Prometheus stores for a target's series at its first failed scrape.
var staleMarker = math.Float64frombits(0x7ff0000000000002)

// counter is scraped from time zero through last, and rises by 100 each second.
func counter(every, last time.Duration) []sample {
	var samples []sample
	for at := time.Duration(0); at <= last; at += every {
		samples = append(samples, sample{at, 1000 + 100*at.Seconds()})
	}
	return samples
}

// dying is a counter whose next scrape fails.
func dying(every, last time.Duration) []sample {
	return append(counter(every, last), sample{last + every, staleMarker})
}

func (h history) store(t *testing.T, name, instance string, samples []sample) {
	t.Helper()
	field := func(number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	var series []byte
	for _, label := range [][2]string{{"__name__", name}, {"instance", instance}} {
		series = append(series, field(1, append(field(1, []byte(label[0])), field(2, []byte(label[1]))...))...)
	}
	for _, s := range samples {
		point := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(s.value))
		point = protowire.AppendVarint(protowire.AppendTag(point, 2, protowire.VarintType),
			uint64(h.start.Add(s.at).UnixMilli()))
		series = append(series, field(2, point)...)
	}
	message := field(1, series)
	// A Snappy block of one literal.
	const literalWithLongLength = 63 << 2
	block := append(binary.AppendUvarint(nil, uint64(len(message))), literalWithLongLength)
	block = append(binary.LittleEndian.AppendUint32(block, uint32(len(message)-1)), message...)

	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, h.url+"/api/v1/write",
		bytes.NewReader(block))
	must(t, err)
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Header.Set("Content-Encoding", "snappy")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		t.Fatalf("storing %s: %s", name, response.Status)
	}
}

func (h history) value(t *testing.T, query string, window, at time.Duration) (float64, error) {
	return h.Value(t.Context(), Query{Text: query, Window: window}, h.start.Add(at))
}
