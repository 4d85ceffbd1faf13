package live

import (
	"bufio"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const dump = "OK - Number of results: 2\n\n" +
	"Name: java.lang:type=MemoryPool,name=Old\r\nName: Old\r\nsize: 2\r\n" +
	"names: Array[java.lang.String] of length 1\r\n\tsize: 9\r\n\r\n" +
	"Name: Catalina:type=ThreadPool,name=\"a,b=c\"\r\nother: 7\nsize: 1\r\n\r\n"

func TestParseDump(t *testing.T) {
	want := []mbean{
		{name: `Catalina:type=ThreadPool,name="a,b=c"`, attributes: map[string]string{"size": "1"}},
		{name: "java.lang:type=MemoryPool,name=Old", attributes: map[string]string{"size": "2"}},
	}
	got := must(parseDump(bufio.NewReader(strings.NewReader(dump)), []string{"size"}))(t)
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(mbean{})); diff != "" {
		t.Fatal(diff)
	}
	name := got[0].name
	if name.domain() != "Catalina" || name.property("name") != `"a,b=c"` || name.property("b") != "" {
		t.Errorf("%s is split wrongly", name)
	}
}

func FuzzParseDump(f *testing.F) {
	f.Add(dump)
	f.Fuzz(func(t *testing.T, text string) {
		beans, _ := parseDump(bufio.NewReader(strings.NewReader(text)), []string{"size"})
		for _, bean := range beans {
			if !strings.Contains(text, string(bean.name)) || !strings.Contains(text, bean.name.property("name")) ||
				len(bean.attributes) > 1 {
				t.Errorf("%+v is not in the dump", bean)
			}
		}
	})
}
