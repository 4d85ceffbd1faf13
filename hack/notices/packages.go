package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// goPackage and module are what go list prints.
type goPackage struct {
	Dir        string
	EmbedFiles []string
	Module     module
}

type module struct {
	Path, Version, Dir string
	Main               bool
}

// listPackages returns all that is linked. The standard library counts as the module "go".
func listPackages(ctx context.Context, folder, platform string) ([]goPackage, error) {
	root, err := runGo(ctx, folder, platform, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	output, err := runGo(ctx, folder, platform, "list", "-deps", "-json=Dir,EmbedFiles,Module", ".")
	if err != nil {
		return nil, err
	}
	var packages []goPackage
	for decoder := json.NewDecoder(strings.NewReader(output)); decoder.More(); {
		var listed goPackage
		if err := decoder.Decode(&listed); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		listed.Module = cmp.Or(listed.Module, module{Path: "go", Dir: root})
		packages = append(packages, listed)
	}
	return packages, nil
}

func runGo(ctx context.Context, folder, platform string, args ...string) (string, error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	var stderr strings.Builder
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir, command.Stderr = folder, &stderr
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w: %s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}
