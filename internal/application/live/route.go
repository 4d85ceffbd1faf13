package live

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
)

const (
	readTimeout = 20 * time.Second
	// MariaDB shrinks its buffer pool inside the statement, which can take tens of seconds under writes.
	writeTimeout = 60 * time.Second
	// maxValueLength is that of the longest choice.
	maxValueLength = 128
)

// A session is an open connection to the targets behind one setting: variables, MBeans or a hook.
type session interface {
	// targets names them, and is never empty.
	targets() []string
	// get may return a value together with ErrDiverged or errSettling.
	get(ctx context.Context, target string) (string, error)
	// check returns ErrRejected for a change that is known to go wrong, before anything is touched.
	check(ctx context.Context, target, from, to string) error
	set(ctx context.Context, target, value string) error
	close()
}

// route opens a session for each call, and holds the logic that all protocols share.
type route func(context.Context) (session, error)

func (open route) Read(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	s, err := open(ctx)
	if err != nil {
		return "", err
	}
	defer s.close()

	targets := s.targets()
	first, err := read(ctx, s, targets[0])
	if err != nil {
		return first, err
	}
	for _, target := range targets[1:] {
		value, err := read(ctx, s, target)
		if err != nil {
			return first, err
		}
		if !strings.EqualFold(value, first) {
			return first, fmt.Errorf("%w: %s has %s but %s has %s", ErrDiverged, targets[0], shown(first),
				target, shown(value))
		}
	}
	return first, nil
}

func (open route) Write(ctx context.Context, value string) error {
	value, ok := normalize(value)
	if !ok {
		return fmt.Errorf("%w: it must be one line of 1 to %d bytes", ErrRejected, maxValueLength)
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	s, err := open(ctx)
	if err != nil {
		return err
	}
	defer s.close()

	targets := s.targets()
	previous := make([]string, len(targets))
	for i, target := range targets {
		previous[i], err = read(ctx, s, target)
		if !hasValue(err) {
			return err
		}
		if err := s.check(ctx, target, previous[i], value); err != nil {
			return err
		}
	}
	for i, target := range targets {
		err := setAndVerify(ctx, s, target, value)
		if errors.Is(err, ErrUnauthorized) || errors.Is(err, ErrPending) {
			return err
		}
		if err != nil {
			// The target that failed is restored too: Tomcat reports a number that it has refused.
			return restore(ctx, s, previous[:i+1], err)
		}
	}
	return nil
}

func setAndVerify(ctx context.Context, s session, target, value string) error {
	if err := s.set(ctx, target, value); err != nil {
		return err
	}
	got, err := read(ctx, s, target)
	switch {
	case errors.Is(err, ErrDiverged):
		return fmt.Errorf("%w: %s", ErrRejected, err.Error())
	case err != nil:
		return err
	case !strings.EqualFold(got, value):
		return fmt.Errorf(
			"%w: %s became %s instead of %s; choose a min, max and step that the server takes as they are",
			ErrRejected, target, shown(got), value)
	}
	return nil
}

// restore puts back the first targets' previous values, even if ctx has ended, and returns cause.
func restore(ctx context.Context, s session, previous []string, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	for i, value := range previous {
		err := s.set(ctx, s.targets()[i], value)
		switch {
		case errors.Is(err, ErrUnauthorized):
			return err
		case err != nil && !errors.Is(err, ErrPending) && err.Error() != cause.Error():
			cause = fmt.Errorf("%w; restoring %s failed too: %s", cause, shown(value), err.Error())
		}
	}
	return cause
}

func hasValue(err error) bool {
	return err == nil || errors.Is(err, ErrDiverged) || errors.Is(err, errSettling)
}

func read(ctx context.Context, s session, target string) (string, error) {
	raw, err := s.get(ctx, target)
	if !hasValue(err) {
		return "", err
	}
	value, ok := normalize(raw)
	if !ok {
		return "", fmt.Errorf("%s is not one line of 1 to %d bytes; check that the route leads to a single value",
			target, maxValueLength)
	}
	return value, err
}

var numberPattern = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)

// normalize gives equal values the same text, so that 10.000000 confirms 10.
func normalize(value string) (string, bool) {
	value = strings.TrimSpace(value)
	if value == "" || len(value) > maxValueLength || strings.ContainsFunc(value, unicode.IsControl) {
		return "", false
	}
	if numberPattern.MatchString(value) && strings.Contains(value, ".") {
		value = strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
	}
	return value, true
}

// shown keeps what a server said out of messages, unless it is a number, a size or a duration.
func shown(value string) string {
	if numberPattern.MatchString(strings.TrimSuffix(strings.TrimSuffix(value, BytesSuffix), MillisecondsSuffix)) {
		return value
	}
	return "another value"
}
