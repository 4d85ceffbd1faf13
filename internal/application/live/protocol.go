package live

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
)

// protocols has every kind of route, by the name of its field in LiveRoute. Each function returns nil unless that
// field is set.
var protocols = map[string]func(*v1alpha1.LiveRoute) protocol{
	"tomcat":     newTomcatProtocol,
	"jolokia":    newJolokiaProtocol,
	"mysql":      newMySQLProtocol,
	"postgresql": newPostgresProtocol,
	"redis":      newRedisProtocol,
	"http":       newHookProtocol,
}

// A protocol is one LiveRoute, as its kind of route understands it.
type protocol interface {
	// complete fills in the LiveRoute where it leaves something to a preset.
	complete(preset v1alpha1.LiveRoute)
	// validate reports what the LiveRoute still lacks. The methods below need one that lacks nothing.
	validate() error
	// server has its default port filled in.
	server() v1alpha1.Server
	// settings names what the route sets. Two spellings of one setting give one name.
	settings() []string
	// route does not connect.
	route(to endpoint) (Route, error)
}

// protocolOf returns nil unless spec sets exactly one kind of route.
func protocolOf(spec *v1alpha1.LiveRoute) protocol {
	var set []protocol
	for _, of := range protocols {
		if found := of(spec); found != nil {
			set = append(set, found)
		}
	}
	if len(set) != 1 {
		return nil
	}
	return set[0]
}

// Complete returns a copy of spec with a preset merged in, or says what it still lacks.
func Complete(spec, preset v1alpha1.LiveRoute) (*v1alpha1.LiveRoute, error) {
	completed := spec.DeepCopy()
	if chosen := protocolOf(completed); chosen != nil {
		chosen.complete(preset)
	}
	if err := validate(*completed); err != nil {
		return nil, err
	}
	return completed, nil
}

func validate(spec v1alpha1.LiveRoute) error {
	chosen := protocolOf(&spec)
	if chosen == nil {
		return fmt.Errorf("set exactly one of live.%s", strings.Join(slices.Sorted(maps.Keys(protocols)), ", live."))
	}
	return chosen.validate()
}

// ServerOf returns the server of a route that is complete, with its default port filled in.
func ServerOf(spec v1alpha1.LiveRoute) v1alpha1.Server { return protocolOf(&spec).server() }

// The suffixes of sizes and durations, on a route that takes units.
const (
	BytesSuffix        = "B"
	MillisecondsSuffix = "ms"
)

// TakesUnits reports whether the server knows which settings are sizes or durations. Their values then have a suffix,
// so that a parameter of the wrong type or unit is never taken for another amount.
func TakesUnits(spec v1alpha1.LiveRoute) bool { return spec.PostgreSQL != nil || spec.Redis != nil }

// Settings names what a route that is complete sets on its server.
func Settings(spec v1alpha1.LiveRoute) []string { return protocolOf(&spec).settings() }
