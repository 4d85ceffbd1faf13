package operation

import (
	"errors"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
)

// stage is how the work of one phase stands.
type stage int

const (
	done stage = iota
	// blocked waits for another operation of the group, and is dropped if none is getting anywhere.
	blocked
	// queued waits for a permit or for room, which other groups hold.
	queued
	// watching waits for the window to end.
	watching
	// moving waits for a platform or a server.
	moving
	// dropped ends the operation, and failed also holds its target for a while.
	dropped
	failed
)

type progress struct {
	stage stage
	// why is nil only when done.
	why *fault.Fault
}

func waiting(at stage, reason fault.Reason, format string, args ...any) progress {
	return progress{stage: at, why: fault.New(reason, format, args...)}
}

// platformTrouble gives up on a refusal, and tries anything else again.
func platformTrouble(subject string, err error) progress {
	if refusal, refused := errors.AsType[*platform.Refusal](err); refused {
		return progress{failed, refusal.About(subject)}
	}
	return progress{moving, fault.From(err, "Resizing").About(subject)}
}

// unlessRefused drops a refusal, which trying again would only repeat.
func unlessRefused(err error) error {
	if _, refused := errors.AsType[*platform.Refusal](err); refused {
		return nil
	}
	return err
}
