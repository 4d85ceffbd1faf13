package prometheus

import (
	"context"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"
)

const (
	maxAnswerBytes = 1 << 20
	// maxBulkBytes bounds an answer about many VMs.
	maxBulkBytes = 8 << 20
	// smallAnswerBytes is far more than one number takes.
	smallAnswerBytes   = 32 << 10
	largeAnswersAtOnce = 4
)

// largeAnswers are read and decoded a few at a time in the whole process, as each can take ten times its size.
// Small answers never wait for them.
var largeAnswers = semaphore.NewWeighted(largeAnswersAtOnce)

// sizeLimit bounds the answers that the client reads into memory. A request's context must end once its answer has
// been used.
type sizeLimit struct {
	next http.RoundTripper
	most int64
}

func (l sizeLimit) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// An error page is cut short, as its status says more than its size.
	body := io.LimitReader(response.Body, smallAnswerBytes)
	if response.StatusCode == http.StatusOK {
		body = &answerReader{ctx: request.Context(), body: http.MaxBytesReader(nil, response.Body, l.most)}
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	return response, nil
}

// answerReader waits for a place among largeAnswers once the answer has proved large, and keeps it until ctx ends.
type answerReader struct {
	ctx      context.Context
	body     io.Reader
	read     int
	admitted bool
}

func (r *answerReader) Read(p []byte) (int, error) {
	if r.read > smallAnswerBytes && !r.admitted {
		if err := largeAnswers.Acquire(r.ctx, 1); err != nil {
			return 0, err
		}
		r.admitted = true
		context.AfterFunc(r.ctx, func() { largeAnswers.Release(1) })
	}
	n, err := r.body.Read(p)
	r.read += n
	return n, err
}
