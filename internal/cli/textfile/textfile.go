// Package textfile reads a file that a user has saved.
package textfile

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the text with no byte order mark and with lines that end in \n.
func Read(file io.Reader, maxBytes int64) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if int64(len(text)) > maxBytes {
		return "", fmt.Errorf("it is larger than %d MiB; give only the part that is needed", maxBytes>>20)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}
