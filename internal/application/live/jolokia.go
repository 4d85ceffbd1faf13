package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"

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

func callJolokia[Attribute string | []string](
	ctx context.Context, j jolokia, request jolokiaRequest[Attribute],
) (jolokiaReply, error) {
	var reply jolokiaReply
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	body, err = j.do(ctx, httpRequest{method: http.MethodPost, contentType: "application/json", body: body})
	if err != nil {
		return reply, err
	}
	if json.Unmarshal(body, &reply) != nil || reply.Status == 0 {
		return reply, j.errNotJolokia()
	}
	if reply.Status == http.StatusForbidden {
		return reply, fmt.Errorf("the policy of %s forbids the %s of %s; allow it in jolokia-access.xml", &j.url,
			request.Type, request.MBean)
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

	// Decoding can take forty times the reply's size, so it is done for one reply at a time.
	decoding.Lock()
	defer decoding.Unlock()
	byName := map[objectName]json.RawMessage{}
	if !pattern.isPattern() {
		byName[pattern] = reply.Value
	} else if json.Unmarshal(reply.Value, &byName) != nil {
		return nil, j.errNotJolokia()
	}
	if len(byName) > maxMBeans {
		return nil, errTooManyMBeans
	}
	var beans []mbean
	for name, raw := range byName {
		values, err := pickAttributes(raw, attributes)
		if err != nil || len(name) > maxLineBytes {
			return nil, j.errNotJolokia()
		}
		beans = append(beans, mbean{name: name, attributes: values})
	}
	return sortedByName(beans), nil
}

var decoding sync.Mutex

// pickAttributes returns the text of those of the attributes that a JSON object has.
func pickAttributes(object json.RawMessage, attributes []string) (map[string]string, error) {
	var all map[string]json.RawMessage
	if err := json.Unmarshal(object, &all); err != nil {
		return nil, err
	}
	picked := map[string]string{}
	for _, attribute := range attributes {
		raw, found := all[attribute]
		if !found {
			continue
		}
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw) // a number or a boolean
		}
		picked[attribute] = text
	}
	return picked, nil
}

// set ignores the reply's value, which is the previous one.
func (j jolokia) set(ctx context.Context, name objectName, attribute, value string) error {
	reply, err := callJolokia(ctx, j, jolokiaRequest[string]{
		Type: "write", MBean: name, Attribute: attribute, Value: value,
	})
	if err == nil && reply.Status != http.StatusOK {
		return errRefused(name, attribute, value)
	}
	return err
}
