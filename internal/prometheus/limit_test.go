package prometheus

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/test/heap"
)

// answering is a source that gives every query so many series.
func answering(t *testing.T, series int) *Source {
	t.Helper()
	answer := []byte(`{"status":"success","data":{"resultType":"vector","result":[`)
	for i := range series {
		answer = fmt.Appendf(answer, `{"metric":{"a":"%d"},"value":[1,"1"]},`, i)
	}
	answer = append(answer[:len(answer)-1], "]}}"...)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(answer) // The client reports a failure.
	}))
	t.Cleanup(server.Close)
	return connect(t, server.URL)
}

func TestAHundredLargeAnswersAtOnceTakeLittleMemory(t *testing.T) {
	source := answering(t, 24_000)
	held := heap.Peak(func() {
		var passes sync.WaitGroup
		for range 100 {
			passes.Go(func() {
				_, err := source.Value(t.Context(), Query{Text: "up"}, time.Now())
				wantFault(t, err, fault.ManySeries, "24000 series")
			})
		}
		passes.Wait()
	})
	t.Logf("%d MiB", held>>20)
	if held > 100<<20 {
		t.Errorf("they held %d MiB", held>>20)
	}
}

func TestASmallAnswerDoesNotWaitForLargeOnes(t *testing.T) {
	must(t, largeAnswers.Acquire(t.Context(), largeAnswersAtOnce))
	defer largeAnswers.Release(largeAnswersAtOnce)
	if value, err := answering(t, 1).Value(t.Context(), Query{Text: "up"}, time.Now()); value != 1 || err != nil {
		t.Errorf("got %v, %v", value, err)
	}
}
