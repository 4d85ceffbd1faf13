package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEveryModuleOfTheProgramIsCredited(t *testing.T) {
	var page strings.Builder
	if err := run(t.Context(), &page, "../..", "linux/amd64"); err != nil {
		t.Fatal(err)
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-C", "../..", "-deps",
		"-f", "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}:{{end}}{{end}}", ".")
	list.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64")
	modules, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	wanted := []string{"\ngo: ", "SIL OPEN FONT LICENSE", "The FreeType Project LICENSE", "Mozilla Public License"}
	for _, want := range append(wanted, strings.Fields(string(modules))...) {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the notices lack %q", want)
		}
	}
	if strings.Contains(page.String(), "GNU GENERAL PUBLIC LICENSE") {
		t.Error("a dependency is under the GPL")
	}
}

// noticesOf runs on a program with one dependency, which has some further files.
func noticesOf(t *testing.T, platform string, files map[string]string) (string, error) {
	t.Helper()
	tree := fstest.MapFS{
		"go.mod":  {Data: []byte("module app\ngo 1.26\nrequire dep.test v1.2.3\nreplace dep.test => ./dep")},
		"main.go": {Data: []byte(`package main; import _ "dep.test/a/b"`)},
		"LICENSE": {Data: []byte("our own terms")},

		"dep/go.mod":           {Data: []byte("module dep.test\ngo 1.26")},
		"dep/a/b/b.go":         {Data: []byte("package b\nimport _ \"embed\"\n//go:embed fonts/x.ttf\nvar X string")},
		"dep/a/b/b_windows.go": {Data: []byte(`package b; import _ "dep.test/windows"`)},
		"dep/a/b/fonts/x.ttf":  {},
		"dep/windows/w.go":     {Data: []byte("package windows")},
	}
	for name, text := range files {
		tree["dep/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	folder := t.TempDir()
	if err := os.CopyFS(folder, tree); err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	err := run(t.Context(), &page, folder, platform)
	return page.String(), err
}

func TestNoticesAreTakenFromAllThatIsLinkedAndNoMore(t *testing.T) {
	files := map[string]string{
		"Licence.md": "module terms", "NOTICE": "\xa9 credit", "licenses/other.txt": "folder terms",
		"a/COPYING": "module terms", "a/b/fonts/OFL.txt": "font terms", "a/b/license.go": "package b // code",
		"windows/LICENSE": "windows terms", "unused/LICENSE": "unused terms",
	}
	for platform, windows := range map[string]int{"linux/arm64": 0, "windows/amd64": 1} {
		page, err := noticesOf(t, platform, files)
		if err != nil {
			t.Fatal(err)
		}
		for text, want := range map[string]int{
			"dep.test@v1.2.3: Licence.md\ndep.test@v1.2.3: a/COPYING\n": 1,

			"module terms": 1, "© credit": 1, "folder terms": 1, "font terms": 1, "windows terms": windows,
			"// code": 0, "unused terms": 0, "our own terms": 0,
		} {
			if got := strings.Count(page, text); got != want {
				t.Errorf("for %s, %q appears %d times, want %d", platform, text, got, want)
			}
		}
	}
}

func TestAModuleWithNoLicenceIsRefused(t *testing.T) {
	page, err := noticesOf(t, "linux/amd64", map[string]string{"NOTICE": "credit", "a/b/license.go": "package b"})
	if err == nil || !strings.Contains(err.Error(), "dep.test@v1.2.3 has no licence") || page != "" {
		t.Errorf("got %q and %v", page, err)
	}
}
