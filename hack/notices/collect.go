package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// notice is one file that must go with the program.
type notice struct{ name, text string }

var (
	// licenceName matches files and folders. OFL is the licence of fonts.
	licenceName = regexp.MustCompile(`(?i)^((third.party.|un)?licen[cs]es?|copying|ofl)($|[-_.])`)
	creditName  = regexp.MustCompile(`(?i)^(notice|patents|authors|copyright)($|\.)`)
)

// declined is the other half of a choice of licences.
const declined = "github.com/golang/freetype/licenses/gpl.txt"

// collect reads the notices beside each package and each file that it embeds, and in the folders above them.
func collect(packages []goPackage) ([]notice, error) {
	folders := map[module][]string{}
	for _, p := range packages {
		owner := p.Module
		if owner.Main {
			continue
		}
		relative, err := filepath.Rel(owner.Dir, p.Dir)
		if err != nil {
			return nil, err
		}
		// The first entry stands for the package's own files.
		for _, file := range append([]string{"*.go"}, p.EmbedFiles...) {
			for folder := path.Join(filepath.ToSlash(relative), file); folder != "."; {
				folder = path.Dir(folder)
				folders[owner] = append(folders[owner], folder)
			}
		}
	}

	var all []notice
	byPath := func(a, b module) int { return strings.Compare(a.Path, b.Path) }
	for _, owner := range slices.SortedFunc(maps.Keys(folders), byPath) {
		slices.Sort(folders[owner])
		notices, err := owner.notices(slices.Compact(folders[owner]))
		if err != nil {
			return nil, err
		}
		all = append(all, notices...)
	}
	return all, nil
}

func (m module) notices(folders []string) ([]notice, error) {
	root, title := os.DirFS(m.Dir), strings.TrimSuffix(m.Path+"@"+m.Version, "@")
	var notices []notice
	read := func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Ext(file) == ".go" || path.Join(m.Path, file) == declined {
			return err
		}
		text, err := fs.ReadFile(root, file)
		if err == nil && !utf8.Valid(text) {
			text, err = charmap.ISO8859_1.NewDecoder().Bytes(text)
		}
		notices = append(notices, notice{name: title + ": " + file, text: strings.Trim(string(text), "\r\n")})
		return err
	}
	licensed := false
	for _, folder := range folders {
		entries, err := fs.ReadDir(root, folder)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", title, err)
		}
		for _, entry := range entries {
			isLicence, before := licenceName.MatchString(entry.Name()), len(notices)
			if !isLicence && !creditName.MatchString(entry.Name()) {
				continue
			}
			if err := fs.WalkDir(root, path.Join(folder, entry.Name()), read); err != nil {
				return nil, fmt.Errorf("reading %s: %w", title, err)
			}
			licensed = licensed || isLicence && len(notices) > before
		}
	}
	if !licensed {
		return nil, fmt.Errorf("%s has no licence in %s", title, m.Dir)
	}
	return notices, nil
}
