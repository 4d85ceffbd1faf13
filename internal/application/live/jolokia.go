package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	"cotuner.io/cotuner/api/v1alpha1"
)

type jolokiaProtocol struct{ mbeanSetting }

func newJolokiaProtocol(spec *v1alpha1.LiveRoute) protocol {
	if spec.Jolokia == nil {
		return nil
	}
	return jolokiaProtocol{mbeanSetting{spec}}
}

func (p jolokiaProtocol) server() v1alpha1.Server {
	server := p.spec.Jolokia.Server
	server.Port = cmp.Or(server.Port, 8778)
	return server
}

func (p jolokiaProtocol) route(to endpoint) (Route, error) {
	connect := func() jmx { return jolokia{newHTTPClient(to, cmp.Or(p.spec.Jolokia.Path, "/jolokia/"))} }
	return jmxRoute(connect, manager{port: strconv.Itoa(int(p.server().Port))}, *p.spec.MBean), nil
}

// jolokia is a Jolokia agent. Requests go by POST, which needs no escaping of names.
type jolokia struct{ httpClient }

// jolokiaRequest reads a list of attributes or writes a single one.
type jolokiaRequest[Attribute string | []string] struct {
	Type      string     `json:"type"`
	MBean     objectName `json:"mbean"`
	Attribute Attribute  `json:"attribute"`
	Value     string     `json:"value,omitempty"`
}

// jolokiaReply has a status of its own, as HTTP says 200 for failures too.
type jolokiaReply struct {
	Status int             `json:"status"`
	Value  json.RawMessage `json:"value"`
}

func callJolokia[Attribute string | []string](ctx context.Context, j jolokia, request jolokiaRequest[Attribute]) (jolokiaReply, error) {
	var reply jolokiaReply
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	if body, err = j.do(ctx, httpRequest{method: http.MethodPost, contentType: "application/json", body: body}); err != nil {
		return reply, err
	}
	if json.Unmarshal(body, &reply) != nil || reply.Status == 0 {
		return reply, j.errNotJolokia()
	}
	if reply.Status == http.StatusForbidden {
		return reply, fmt.Errorf("the policy of %s forbids the %s of %s; allow it in jolokia-access.xml", &j.url, request.Type, request.MBean)
	}
	return reply, nil
}

func (j jolokia) errNotJolokia() error {
	return fmt.Errorf("%s is not a Jolokia agent; check live.jolokia.port and path", &j.url)
}

func (j jolokia) query(ctx context.Context, pattern objectName, attributes ...string) ([]mbean, error) {
	reply, err := callJolokia(ctx, j, jolokiaRequest[[]string]{Type: "read", MBean: pattern, Attribute: attributes})
	switch {
	case err != nil, reply.Status == http.StatusNotFound:
		return nil, err
	case reply.Status != http.StatusOK:
		return nil, fmt.Errorf("the Jolokia agent cannot read %s (status %d); check live.mbean", pattern, reply.Status)
	}

	var byName map[objectName]map[string]json.RawMessage
	if pattern.isPattern() {
		err = json.Unmarshal(reply.Value, &byName)
	} else {
		var values map[string]json.RawMessage
		err = json.Unmarshal(reply.Value, &values)
		byName = map[objectName]map[string]json.RawMessage{pattern: values}
	}
	if err != nil {
		return nil, j.errNotJolokia()
	}
	var beans []mbean
	for name, values := range byName {
		bean := mbean{name: name, attributes: map[string]string{}}
		for attribute, raw := range values {
			var text string
			if json.Unmarshal(raw, &text) != nil {
				text = string(raw) // a number or a boolean
			}
			bean.attributes[attribute] = text
		}
		beans = append(beans, bean)
	}
	return sortedByName(beans), nil
}

// set ignores the reply's value, which is the previous one.
func (j jolokia) set(ctx context.Context, name objectName, attribute, value string) error {
	reply, err := callJolokia(ctx, j, jolokiaRequest[string]{Type: "write", MBean: name, Attribute: attribute, Value: value})
	if err == nil && reply.Status != http.StatusOK {
		return errRefused(name, attribute, value)
	}
	return err
}
