package application

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/utils/lru"

	"cotuner.io/cotuner/internal/application/configfile"
	"cotuner.io/cotuner/internal/policy/parameter"
)

type digest [sha256.Size]byte

// heavyReadings spares parsing a heavy file in every pass, as long as its text stays the same.
var heavyReadings = lru.New(4096)

type heavyReadingKey struct {
	text    digest
	locator digest
}

// longestRemembered is more than any number or choice needs.
const longestRemembered = 256

// readAll reads each locator. Outside the heavy lane it returns errHeavy rather than parse a heavy file.
func readAll(text string, locators []configfile.Locator, inHeavyLane bool) ([]parameter.Reading, error) {
	readings := make([]parameter.Reading, len(locators))
	for i, locator := range locators {
		found := &readings[i]
		if !configfile.Heavy(text, locator.Format) {
			found.Value, found.Err = configfile.Read(text, locator)
			continue
		}
		key := heavyReadingKey{sha256.Sum256([]byte(text)), sha256.Sum256(fmt.Appendf(nil, "%#v", locator))}
		if known, remembered := heavyReadings.Get(key); remembered {
			*found = known.(parameter.Reading)
			continue
		}
		if !inHeavyLane {
			return nil, errHeavy
		}
		found.Value, found.Err = configfile.Read(text, locator)
		if len(found.Value) <= longestRemembered {
			// The value may be a part of the text, and would keep all of it in memory.
			heavyReadings.Add(key, parameter.Reading{Value: strings.Clone(found.Value), Err: found.Err})
		}
	}
	return readings, nil
}

// settingState is what must not change between the reading of a setting and its writing.
type settingState digest

func stateOf(readings []parameter.Reading) settingState {
	hash := sha256.New()
	for _, found := range readings {
		// Errors name lines, which an edit of another setting can shift.
		fmt.Fprintf(hash, "%q %t %t\n", found.Value, found.Err == nil, configfile.Absent(found.Err))
	}
	return settingState(hash.Sum(nil))
}

// placeOf identifies a setting's place in its ConfigMap.
func placeOf(file parameter.File) digest {
	return sha256.Sum256(fmt.Appendf(nil, "%s %#v", file, file.Locators))
}
