package configfile

import (
	"fmt"
	"strings"
)

// wholeText is a key that holds nothing but the value.
type wholeText struct{}

func (wholeText) find(text string) (site, error) {
	at := span{0, len(text)}.trim(text)
	value := at.of(text)
	if value == "" {
		return site{}, fmt.Errorf("%w: the key is empty; give it a value", ErrMissing)
	}
	if strings.ContainsAny(value, "\r\n") {
		return site{}, fmt.Errorf(
			"%w: format Value would replace all of its lines; set the format and path of the setting", ErrMalformed)
	}
	return site{at.start, at.end, value, verbatim}, nil
}

func (wholeText) insert(text, value string) (string, error) { return value + text, nil }
