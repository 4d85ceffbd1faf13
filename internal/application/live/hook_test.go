package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
)

// application is the far end of a hook. take decides what a PUT stores and answers.
type application struct {
	mu    sync.Mutex
	value string
	take  func(value string) (stored string, status int)
}

func (a *application) route(t *testing.T) Route {
	return localRoute(t, v1alpha1.LiveRoute{HTTP: serve(t, func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if r.Method == http.MethodGet {
			fmt.Fprint(w, a.value)
			return
		}
		body, _ := io.ReadAll(r.Body)
		var status int
		a.value, status = a.take(string(body))
		w.WriteHeader(status)
	})}, Credentials{})
}

func TestHookReadsValuesAsApplicationsWriteThem(t *testing.T) {
	for body, want := range map[string]string{
		"40": "40", "\ufeff 40\r\n": "40", "40.000": "40", "0.50": "0.5", "100": "100", "LRU\n": "LRU",
	} {
		wantValue(t, (&application{value: body}).route(t), want)
	}
}

func TestHookAnswers(t *testing.T) {
	for _, test := range []struct {
		status int
		kind   error
		text   string
		left   string
	}{
		{status: http.StatusOK, left: "20"},
		{status: http.StatusCreated, left: "20"},
		{status: http.StatusNoContent, left: "20"},
		{status: http.StatusAccepted, kind: ErrPending, text: "202", left: "20"},
		{status: http.StatusBadRequest, kind: ErrRejected, text: "bounds", left: "10"},
		{status: http.StatusUnprocessableEntity, kind: ErrRejected, text: "bounds", left: "10"},
		{status: http.StatusServiceUnavailable, text: "503", left: "10"},
	} {
		t.Run(strconv.Itoa(test.status), func(t *testing.T) {
			take := func(value string) (string, int) { return value, test.status }
			r := (&application{value: "10", take: take}).route(t)
			if err := r.Write(t.Context(), "20"); err != nil || test.text != "" {
				wantError(t, err, test.kind, test.text)
			}
			wantValue(t, r, test.left)
		})
	}
}

func TestWriteLeavesTheNewValueOrTheOldOne(t *testing.T) {
	r := (&application{value: "8", take: func(value string) (string, int) {
		n, _ := strconv.Atoi(value)
		return strconv.Itoa(min(n, 64) &^ 3), http.StatusOK
	}}).route(t)
	random, want := rand.New(rand.NewPCG(1, 2)), "8"
	for range 100 {
		n := random.IntN(80)
		err := r.Write(t.Context(), strconv.Itoa(n))
		if n%4 == 0 && n <= 64 && err == nil {
			want = strconv.Itoa(n)
		} else {
			wantError(t, err, ErrRejected, "instead of "+strconv.Itoa(n))
		}
		wantValue(t, r, want)
	}
}

func TestAnInterruptedWriteIsUndone(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := (&application{value: "10", take: func(value string) (string, int) {
		cancel()
		return value, http.StatusOK
	}}).route(t)
	if err := r.Write(ctx, "20"); !errors.Is(err, context.Canceled) {
		t.Fatalf("Write() = %v, want it cancelled", err)
	}
	wantValue(t, r, "10")
}

func TestValuesAreOneShortLine(t *testing.T) {
	for _, bad := range []string{"", "a\nb", strings.Repeat("9", maxValueLength+1)} {
		wantError(t, readError(t, (&application{value: bad}).route(t)), nil, "one line")
		wantError(t, (&application{value: "1"}).route(t).Write(t.Context(), bad), ErrRejected, "one line")
	}
}

func TestHookTakesAChoice(t *testing.T) {
	write(t,
		(&application{value: "lru", take: func(value string) (string, int) { return value, http.StatusOK }}).route(t),
		"lfu & größe")
}
