package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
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

func (p jmxProxy) call(ctx context.Context, query url.Values) (body []byte, ok bool, err error) {
	body, err = p.do(ctx, httpRequest{method: http.MethodGet, query: query})
	ok = bytes.HasPrefix(body, []byte("OK - "))
	if err == nil && !ok && !bytes.HasPrefix(body, []byte("Error - ")) {
		err = fmt.Errorf("%s is not Tomcat's JMX proxy; check live.tomcat.port and path", &p.url)
	}
	return body, ok, err
}

func (p jmxProxy) query(ctx context.Context, pattern objectName, attributes ...string) ([]mbean, error) {
	body, ok, err := p.call(ctx, url.Values{"qry": {string(pattern)}})
	if err != nil {
		return nil, err
	}
	if !ok {
		return nil, fmt.Errorf("the JMX proxy does not take %s as an MBean's name; check live.mbean.name", pattern)
	}
	return parseDump(string(body), attributes), nil
}

// parseDump reads blocks of "attribute: value" lines that each open with "Name: " after an empty line.
func parseDump(dump string, attributes []string) []mbean {
	var beans []mbean
	afterEmptyLine := false
	for line := range strings.Lines(dump) {
		line = strings.TrimRight(line, "\r\n")
		key, value, _ := strings.Cut(line, ": ")
		if key == "Name" && afterEmptyLine {
			beans = append(beans, mbean{name: objectName(value), attributes: map[string]string{}})
		} else if len(beans) > 0 && slices.Contains(attributes, key) {
			beans[len(beans)-1].attributes[key] = value
		}
		afterEmptyLine = line == ""
	}
	return sortedByName(beans)
}

func sortedByName(beans []mbean) []mbean {
	slices.SortFunc(beans, func(a, b mbean) int { return cmp.Compare(a.name, b.name) })
	return beans
}

func (p jmxProxy) set(ctx context.Context, name objectName, attribute, value string) error {
	_, ok, err := p.call(ctx, url.Values{"set": {string(name)}, "att": {attribute}, "val": {value}})
	if err == nil && !ok {
		return errRefused(name, attribute, value)
	}
	return err
}
