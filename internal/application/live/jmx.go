package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
)

// mbeanSetting is the part of a protocol that the routes to an MBean server share.
type mbeanSetting struct{ spec *v1alpha1.LiveRoute }

func (m mbeanSetting) complete(preset v1alpha1.LiveRoute) {
	given := ptr.Deref(m.spec.MBean, v1alpha1.MBean{})
	usual := ptr.Deref(preset.MBean, v1alpha1.MBean{})
	m.spec.MBean = &v1alpha1.MBean{
		Name:      cmp.Or(given.Name, usual.Name),
		Attribute: cmp.Or(given.Attribute, usual.Attribute),
	}
}

func (m mbeanSetting) validate() error {
	switch bean := m.spec.MBean; {
	case bean == nil || bean.Attribute == "":
		return errors.New("the tomcat and jolokia routes need live.mbean.attribute, or a tomcat preset")
	case bean.Name == "" && bean.Attribute != maxThreads && bean.Attribute != sessionTimeout:
		return fmt.Errorf("set live.mbean.name: only %s and %s are discovered", maxThreads, sessionTimeout)
	case bean.Name != "" && !strings.Contains(bean.Name, ":"):
		return fmt.Errorf("live.mbean.name: %q is not of the form domain:key=value", bean.Name)
	}
	return nil
}

func (m mbeanSetting) settings() []string {
	return []string{strings.TrimSpace(m.spec.MBean.Name + " " + m.spec.MBean.Attribute)}
}

// jmx is a transport to an MBean server.
type jmx interface {
	// query returns the MBeans that match a name or pattern, sorted by name. Attributes that one lacks are left out.
	query(ctx context.Context, pattern objectName, attributes ...string) ([]mbean, error)
	// set returns ErrRejected if the MBean refuses the value.
	set(ctx context.Context, name objectName, attribute, value string) error
	close()
}

// maxMBeans is how many MBeans one query may match.
const maxMBeans = 1000

var errTooManyMBeans = errors.New("too many MBeans match; narrow live.mbean.name")

type mbean struct {
	name       objectName
	attributes map[string]string
}

// objectName is a JMX name or pattern, such as Catalina:type=ThreadPool,name="http-nio-8080".
type objectName string

var propertyPattern = regexp.MustCompile(`([^,=]+)=("(?:[^"\\]|\\.)*"|[^,]*)`)

func (n objectName) domain() string {
	domain, _, _ := strings.Cut(string(n), ":")
	return domain
}

func (n objectName) property(key string) string {
	_, properties, _ := strings.Cut(string(n), ":")
	for _, match := range propertyPattern.FindAllStringSubmatch(properties, -1) {
		if match[1] == key {
			return match[2]
		}
	}
	return ""
}

func (n objectName) isPattern() bool { return strings.ContainsAny(string(n), "*?") }

// manager is where a JMX transport itself is served. Discovery leaves that Connector and context alone.
type manager struct {
	port string
	// path is empty for an agent, which may listen outside Tomcat.
	path string
}

// jmxSession is one attribute of some MBeans.
type jmxSession struct {
	jmx       jmx
	attribute string
	names     []string
}

func jmxRoute(connect func() jmx, own manager, spec v1alpha1.MBean) route {
	return func(ctx context.Context) (session, error) {
		s := jmxSession{jmx: connect(), attribute: spec.Attribute}
		var err error
		switch name := objectName(spec.Name); {
		case spec.Attribute == maxThreads && namesTomcatPool(name):
			s.names, err = findPools(ctx, s.jmx, own, name)
			if err == nil {
				return threadPools{s}, nil
			}
		case name == "":
			s.names, err = findContexts(ctx, s.jmx, own)
		default:
			s.names, err = findNamed(ctx, s.jmx, name, spec.Attribute)
		}
		if err != nil {
			s.close()
			return nil, err
		}
		return s, nil
	}
}

func findNamed(ctx context.Context, server jmx, pattern objectName, attribute string) ([]string, error) {
	beans, err := server.query(ctx, pattern, attribute)
	if err != nil {
		return nil, err
	}
	if len(beans) == 0 {
		return nil, errNoAttribute(pattern, attribute)
	}
	names := make([]string, len(beans))
	for i, bean := range beans {
		names[i] = string(bean.name)
	}
	return names, nil
}

func errNoAttribute(name objectName, attribute string) error {
	return fmt.Errorf("no MBean %s has the attribute %s; check live.mbean, which is case-sensitive", name, attribute)
}

func (s jmxSession) targets() []string { return s.names }

func (s jmxSession) attributes(ctx context.Context, target string, names ...string) (map[string]string, error) {
	beans, err := s.jmx.query(ctx, objectName(target), names...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if len(beans) == 0 || beans[0].attributes[name] == "" {
			return nil, errNoAttribute(objectName(target), name)
		}
	}
	return beans[0].attributes, nil
}

func (s jmxSession) get(ctx context.Context, target string) (string, error) {
	attributes, err := s.attributes(ctx, target, s.attribute)
	return attributes[s.attribute], err
}

func (s jmxSession) check(_ context.Context, target, _, to string) error {
	if s.attribute != sessionTimeout || objectName(target).property("j2eeType") != "WebModule" {
		return nil
	}
	// Tomcat takes 0 to mean that sessions never expire.
	if minutes, err := strconv.Atoi(to); err != nil || minutes < 1 {
		return fmt.Errorf("%w: Tomcat's session timeout is a whole number of minutes, at least 1", ErrRejected)
	}
	return nil
}

func (s jmxSession) set(ctx context.Context, target, value string) error {
	return s.jmx.set(ctx, objectName(target), s.attribute, value)
}

func (s jmxSession) close() { s.jmx.close() }

func errRefused(name objectName, attribute, value string) error {
	return fmt.Errorf("%w: %s refused %s for %s; check the parameter's bounds, and that the attribute is writable",
		ErrRejected, name, shown(value), attribute)
}
