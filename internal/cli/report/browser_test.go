//go:build browser

package report

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/policy"
)

// harness shows the report on a desktop and on a phone, and writes down what the browser made of it.
const harness = `<!DOCTYPE html><link rel="icon" href="data:,">
<iframe src="/report" width="1280" height="900"></iframe>
<iframe src="/report" width="375" height="700"></iframe><pre></pre>
<script>
const show = text => document.querySelector("pre").textContent = text;
onload = () => show(JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const drawn = figure => [...figure.querySelectorAll("path")].filter(path => {
    const stroke = frame.contentWindow.getComputedStyle(path).stroke;
    const [red, green, blue] = (stroke.match(/\d+/g) || [0, 0, 0]).map(Number);
    const coloured = Math.max(red, green, blue) - Math.min(red, green, blue) > 80;
    const line = path.getBoundingClientRect(), box = figure.getBoundingClientRect();
    const inside = line.top >= box.top && line.bottom <= box.bottom && line.right <= box.right;
    return coloured && line.width > box.width / 3 && inside;
  }).length;
  return {
    Lines: Object.fromEntries(all("figure").map(figure => [figure.querySelector("b").textContent, drawn(figure)])),
    Columns: new Set(all("figure").map(figure => figure.offsetLeft)).size,
    ScrollsSideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    Injected: all("#injected").length,
    Decision: all("#decisions td")[5].textContent,
    Label: all("figure")[3].querySelector("svg").textContent.includes(all("#decisions td")[5].textContent),
    Outside: all("script, [src], [href]:not([href^='data:'])").length +
      frame.contentWindow.performance.getEntriesByType("resource").length,
  };
})));
</script>`

type rendering struct {
	Lines                      map[string]int
	Columns, Injected, Outside int
	ScrollsSideways, Label     bool
	Decision                   string
}

// browse returns what a harness wrote down of a report.
func browse(t *testing.T, harness string, run *Run) []byte {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("install Debian's chromium: %v", err)
	}
	pages := map[string]string{"/": harness, "/report": render(t, run)}
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if pages[request.URL.Path] == "" {
			t.Errorf("the browser asked for %s", request.URL)
		}
		fmt.Fprint(reply, pages[request.URL.Path])
	}))
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	// The sandbox does not start as root. No name resolves, so the browser reaches only the test's server.
	dom, err := exec.CommandContext(ctx, chromium, "--headless", "--no-sandbox", "--disable-gpu",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir="+t.TempDir(), "--dump-dom", server.URL).Output()
	found := regexp.MustCompile(`<pre>(.+)</pre>`).FindSubmatch(dom)
	if err != nil || found == nil {
		t.Fatalf("%v:\n%s", err, dom)
	}
	return []byte(html.UnescapeString(string(found[1])))
}

const estateHarness = `<!DOCTYPE html><link rel="icon" href="data:,">
<iframe src="/report" width="1280" height="900"></iframe><pre></pre>
<script>
onload = () => {
  const page = document.querySelector("iframe").contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const table = page.querySelector("#vms").parentElement;
  document.querySelector("pre").textContent = JSON.stringify({
    Rows: all("#vms tr, #more-vms tr").length - 2,
    Lines: all(".sketch path").filter(path => path.getBoundingClientRect().width > 100).length,
    ScrollsSideways: table.scrollWidth > table.clientWidth,
  });
};
</script>`

func TestAnEstateInChromium(t *testing.T) {
	got := string(browse(t, estateHarness, estate(t, policy.MostVMs)))
	if want := `{"Rows":2000,"Lines":1200,"ScrollsSideways":false}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestInChromium(t *testing.T) {
	var got []rendering
	if err := json.Unmarshal(browse(t, harness, testRun(t, 120)), &got); err != nil {
		t.Fatal(err)
	}
	lines := map[string]int{
		"Response time": 2, "Load": 2, "SLO missed": 1, "flush": 1, "CPU": 1, "Memory": 1, "Replicas": 1,
	}
	want := []rendering{
		{Lines: lines, Columns: 2, Decision: markup, Label: true},
		{Lines: lines, Columns: 1, Decision: markup, Label: true},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
