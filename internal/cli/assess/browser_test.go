//go:build browser

package assess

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
)

// harness uses the page on a desktop and on a phone, and writes down what the browser made of it.
const harness = `<!DOCTYPE html><link rel="icon" href="data:,">
<iframe src="/page" width="1280" height="900"></iframe>
<iframe src="/page" width="375" height="700"></iframe><pre></pre>
<script>
const show = text => document.querySelector("pre").textContent = text;
onload = () => show(JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const names = () => all("#vms tbody:not([hidden]) button").map(button => button.textContent);
  const sortedBy = column => (all("#vms th button")[column].click(), names().slice(1, 4));
  const seen = {Rows: names().length, BySaving: sortedBy(4), ByName: sortedBy(0)};
  all("#vms tbody button").slice(0, 2).forEach(button => button.click());
  seen.Drawn = all("figure path").filter(path => path.getBoundingClientRect().width > 200).length;
  page.querySelector("input").value = "TEAM-1 vm-99";
  page.querySelector("input").dispatchEvent(new Event("input"));
  return {
    ...seen, Filtered: names(), Injected: all("#injected").length,
    ScrollsSideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    Outside: all("[src], [href]:not([href^='data:'])").length +
      frame.contentWindow.performance.getEntriesByType("resource").length,
  };
})));
</script>`

type rendering struct {
	Rows, Drawn, Injected, Outside int
	BySaving, ByName, Filtered     []string
	ScrollsSideways                bool
}

func TestInChromiumWithAThousandVMs(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("install Debian's chromium: %v", err)
	}
	pages := map[string]string{"/": harness, "/page": page(t, testReport(1000))}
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
	var got []rendering
	if err := json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &got); err != nil {
		t.Fatal(err)
	}
	want := rendering{
		Rows: 1000, BySaving: []string{"vm-1", "vm-2", "vm-3"}, ByName: []string{"vm-0", "vm-1", "vm-2"},
		// Two VMs have two charts each, of the present size, the use and the advised size.
		Drawn: 12, Filtered: []string{"vm-99", "vm-995"},
	}
	if diff := cmp.Diff([]rendering{want, want}, got); diff != "" {
		t.Error(diff)
	}
}
