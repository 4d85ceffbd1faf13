package live

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
)

type tomcatProtocol struct{ mbeanSetting }

func newTomcatProtocol(spec *v1alpha1.LiveRoute) protocol {
	if spec.Tomcat == nil {
		return nil
	}
	return tomcatProtocol{mbeanSetting{spec}}
}

func (p tomcatProtocol) validate() error {
	if p.spec.Tomcat.Port == 0 {
		return errors.New("set live.tomcat.port to the port of the manager's own Connector")
	}
	return p.mbeanSetting.validate()
}

func (p tomcatProtocol) server() v1alpha1.Server { return p.spec.Tomcat.Server }

func (p tomcatProtocol) route(to endpoint) (Route, error) {
	path := cmp.Or(p.spec.Tomcat.Path, "/manager/jmxproxy/")
	connect := func() jmx { return jmxProxy{newHTTPClient(to, path)} }
	return jmxRoute(connect, manager{port: strconv.Itoa(int(p.server().Port)), path: path}, *p.spec.MBean), nil
}

// jmxProxy is the JMX proxy of Tomcat's manager application. It takes only GET, and reports failures with HTTP 200.
type jmxProxy struct{ httpClient }

// call reports whether the proxy answered OK, and returns the MBeans that the answer lists.
func (p jmxProxy) call(ctx context.Context, query url.Values, attributes []string) ([]mbean, bool, error) {
	body, err := p.open(ctx, httpRequest{method: http.MethodGet, query: query}, maxStreamedBytes)
	if err != nil {
		return nil, false, err
	}
	defer body.Close()
	reply := bufio.NewReaderSize(body, maxLineBytes)
	verdict, err := readLine(reply)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, false, p.explainBody(err)
	case strings.HasPrefix(verdict, "Error - "):
		return nil, false, nil
	case !strings.HasPrefix(verdict, "OK - "):
		return nil, false, fmt.Errorf("%s is not Tomcat's JMX proxy; check live.tomcat.port and path", &p.url)
	}
	beans, err := parseDump(reply, attributes)
	if err != nil && !errors.Is(err, errTooManyMBeans) {
		err = p.explainBody(err)
	}
	return beans, true, err
}

func (p jmxProxy) query(ctx context.Context, pattern objectName, attributes ...string) ([]mbean, error) {
	beans, ok, err := p.call(ctx, url.Values{"qry": {string(pattern)}}, attributes)
	if err == nil && !ok {
		return nil, fmt.Errorf("the JMX proxy does not take %s as an MBean's name; check live.mbean.name", pattern)
	}
	return beans, err
}

// maxLineBytes is more than an MBean's name or a setting's value takes.
const maxLineBytes = 4 << 10

// readLine returns a line without its ending, cut to the size of the reader's buffer.
func readLine(from *bufio.Reader) (string, error) {
	start, err := from.ReadSlice('\n')
	line := strings.TrimRight(string(start), "\r\n")
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = from.ReadSlice('\n')
	}
	return line, err
}

// parseDump reads blocks of "attribute: value" lines that each open with "Name: " after an empty line.
func parseDump(dump *bufio.Reader, attributes []string) ([]mbean, error) {
	var beans []mbean
	afterEmptyLine := false
	for held := 0; held <= maxHeldBytes && len(beans) <= maxMBeans; {
		line, err := readLine(dump)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		key, value, _ := strings.Cut(line, ": ")
		if key == "Name" && afterEmptyLine {
			beans = append(beans, mbean{name: objectName(value), attributes: map[string]string{}})
			held += len(line)
		} else if len(beans) > 0 && slices.Contains(attributes, key) {
			beans[len(beans)-1].attributes[key] = value
			held += len(line)
		}
		if errors.Is(err, io.EOF) {
			return sortedByName(beans), nil
		}
		afterEmptyLine = line == ""
	}
	return nil, errTooManyMBeans
}

func sortedByName(beans []mbean) []mbean {
	slices.SortFunc(beans, func(a, b mbean) int { return cmp.Compare(a.name, b.name) })
	return beans
}

func (p jmxProxy) set(ctx context.Context, name objectName, attribute, value string) error {
	_, ok, err := p.call(ctx, url.Values{"set": {string(name)}, "att": {attribute}, "val": {value}}, nil)
	if err == nil && !ok {
		return errRefused(name, attribute, value)
	}
	return err
}
