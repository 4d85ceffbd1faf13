package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cotuner.io/cotuner/internal/cli/manifest"
)

var manifestExtensions = []string{"yaml", "yml", "json"}

// fileFlags is the flag --filename.
type fileFlags struct{ paths []string }

func (f *fileFlags) bind(command *cobra.Command, purpose string) {
	command.Flags().StringArrayVarP(&f.paths, "filename", "f", nil,
		"file or folder of the policy "+purpose+", or - for standard input; may be repeated")
	cobra.CheckErr(command.MarkFlagFilename("filename", manifestExtensions...))
}

// read returns at least one document.
func (f *fileFlags) read(command *cobra.Command, namespace string) ([]manifest.Document, error) {
	var documents []manifest.Document
	for _, given := range f.paths {
		for _, path := range filesIn(given) {
			found, err := readManifests(command, path, namespace)
			if err != nil {
				return nil, err
			}
			documents = append(documents, found...)
		}
	}
	if len(documents) == 0 {
		return nil, fmt.Errorf("there is no VMCluster or AppTuning in %s; write them with init",
			strings.Join(f.paths, ", "))
	}
	return documents, nil
}

// filesIn returns the manifests in a folder, or else the path itself.
func filesIn(path string) (paths []string) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return []string{path}
	}
	for _, entry := range entries {
		if slices.Contains(manifestExtensions, strings.TrimPrefix(strings.ToLower(filepath.Ext(entry.Name())), ".")) {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	return paths
}

func readManifests(command *cobra.Command, path, namespace string) ([]manifest.Document, error) {
	in := command.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	documents, err := manifest.Read(in, namespace)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return documents, nil
}
