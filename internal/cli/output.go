package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) bind(command *cobra.Command, name, shorthand, usage string, allowed ...string) {
	c.allowed = allowed
	command.Flags().VarP(c, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	complete(command, name, func(*cobra.Command) []string { return allowed })
}

func (c *choice) String() string { return c.value }

func (*choice) Type() string { return "string" }

func (c *choice) Set(value string) error {
	c.value = strings.ToLower(value)
	if !slices.Contains(c.allowed, c.value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	return nil
}

// The values of --output.
const (
	formatJSON = "json"
	formatYAML = "yaml"
	formatWide = "wide"
	formatName = "name"
)

// output is the flag --output.
type output struct{ choice }

func (o *output) bind(command *cobra.Command, further ...string) {
	o.choice.bind(command, "output", "o", "format", append([]string{formatJSON, formatYAML}, further...)...)
}

// print writes value as JSON or YAML if that was asked for, and otherwise calls text.
func (o *output) print(command *cobra.Command, value any, text func(io.Writer)) error {
	out := command.OutOrStdout()
	switch o.value {
	case formatJSON:
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	case formatYAML:
		encoded, err := yaml.Marshal(value)
		if err == nil {
			_, err = out.Write(encoded)
		}
		return err
	}
	// Messages quote what tenants wrote, which must not drive the reader's terminal.
	var page strings.Builder
	text(&page)
	_, err := strings.NewReplacer("\x1b", "^[", "\r", `\r`, "\u009b", `\u009b`).WriteString(out, page.String())
	return err
}

func isTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}
