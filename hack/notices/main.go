// Command notices prints the licences of all that is linked into the program in the current folder.
// It fails if a module has none.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
)

const preamble = `CoTuner is built with the software below. The source of each module can be had with
"go mod download MODULE@VERSION".

Portions of this software are copyright (c) The FreeType Project (www.freetype.org). All rights reserved.
They are used under the FreeType License.

The fonts Roboto (copyright 2011 The Roboto Project Authors) and Noto Sans (copyright 2015 Google Inc.)
are used under the SIL Open Font License 1.1.
`

func main() {
	platform := flag.String("platform", runtime.GOOS+"/"+runtime.GOARCH, "the OS/ARCH that the program is built for")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, ".", *platform); err != nil {
		fmt.Fprintln(os.Stderr, "notices:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, folder, platform string) error {
	packages, err := listPackages(ctx, folder, platform)
	if err != nil {
		return err
	}
	notices, err := collect(packages)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, render(notices))
	return err
}

// render writes each text once, under the names of all the files that hold it.
func render(notices []notice) string {
	var texts []string
	names := map[string][]string{}
	for _, n := range notices {
		if names[n.text] == nil {
			texts = append(texts, n.text)
		}
		names[n.text] = append(names[n.text], n.name)
	}
	var page strings.Builder
	page.WriteString(preamble)
	rule := strings.Repeat("=", 80)
	for _, text := range texts {
		fmt.Fprintf(&page, "\n%s\n%s\n%[1]s\n\n%[3]s\n", rule, strings.Join(names[text], "\n"), text)
	}
	return page.String()
}
