package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Tomcat's attributes.
const (
	maxThreads        = "maxThreads"
	minSpareThreads   = "minSpareThreads"
	sessionTimeout    = "sessionTimeout"
	localPort         = "localPort"
	executorName      = "executorName"
	useVirtualThreads = "useVirtualThreads"
)

// findContexts returns the applications' contexts. The domain is Catalina, or Tomcat when embedded.
func findContexts(ctx context.Context, server jmx, own manager) ([]string, error) {
	beans, err := server.query(ctx, "*:j2eeType=WebModule,*", sessionTimeout)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, bean := range beans {
		_, path, _ := strings.Cut(strings.TrimPrefix(bean.name.property("name"), "//"), "/")
		administrative := slices.Contains([]string{"manager", "host-manager", "jolokia"}, path)
		if !administrative && !strings.HasPrefix(own.path, "/"+path+"/") {
			names = append(names, string(bean.name))
		}
	}
	if len(names) == 0 {
		return nil, errors.New(
			"no application is deployed besides the manager; wait for it to start, or set live.mbean.name")
	}
	return names, nil
}

// connector is a Tomcat Connector and the pool that really runs its requests.
type connector struct {
	name, threadPool, pool objectName
	port                   string
}

// maxConnectors bounds the pairs of Connectors and thread pools, which grow with the square of a reply.
const maxConnectors = 100

func namesTomcatPool(name objectName) bool {
	return name == "" || slices.Contains([]string{"Connector", "ThreadPool", "Executor"}, name.property("type"))
}

func listConnectors(ctx context.Context, server jmx) ([]connector, error) {
	beans, err := server.query(ctx, "*:type=Connector,*", localPort, executorName)
	if err != nil {
		return nil, err
	}
	threadPools, err := server.query(ctx, "*:type=ThreadPool,name=*", localPort)
	if err != nil {
		return nil, err
	}
	var connectors []connector
	for _, bean := range beans {
		// A Connector that uses an Executor answers OK to a new maxThreads and ignores it.
		var executor objectName
		if name := bean.attributes[executorName]; name != "Internal" {
			executor = objectName(bean.name.domain() + ":type=Executor,name=" + name)
		}
		for _, threadPool := range threadPools {
			port := bean.attributes[localPort]
			if threadPool.name.domain() != bean.name.domain() || threadPool.attributes[localPort] != port {
				continue
			}
			c := connector{name: bean.name, threadPool: threadPool.name, port: port}
			c.pool = cmp.Or(executor, threadPool.name)
			connectors = append(connectors, c)
			if len(connectors) > maxConnectors {
				return nil, fmt.Errorf("the server shows more than %d Connectors; check the route's port",
					maxConnectors)
			}
		}
	}
	if len(connectors) == 0 {
		return nil, errors.New(
			"the server shows no Tomcat Connector; on Spring Boot, set server.tomcat.mbeanregistry.enabled=true")
	}
	return connectors, nil
}

// findPools returns the pools that selector leads to, or the one pool that serves the application.
// Only an exact name selects the manager's own pool, as a tuner that starves it cannot undo the step.
func findPools(ctx context.Context, server jmx, own manager, selector objectName) ([]string, error) {
	connectors, err := listConnectors(ctx, server)
	if err != nil {
		return nil, err
	}
	pools, err := selectPools(ctx, server, connectors, selector)
	if err != nil || selector != "" && !selector.isPattern() {
		return pools, err
	}

	managed := false
	for _, c := range connectors {
		if c.port == own.port {
			managed = true
			pools = slices.DeleteFunc(pools, func(pool string) bool { return samePool(objectName(pool), c.pool) })
		}
	}
	switch {
	case !managed && own.path != "":
		return nil, fmt.Errorf("no Connector listens on port %s, so the manager's cannot be told from the "+
			"application's; set live.mbean.name to one of %s", own.port, someOf(pools))
	case len(pools) == 0:
		return nil, errors.New("the only thread pool also serves the manager, whose calls would queue behind users; " +
			"give the manager a Connector of its own, with no executor")
	case len(pools) > 1 && selector == "":
		return nil, fmt.Errorf("there are several thread pools; set live.mbean.name to one of %s", someOf(pools))
	}
	return pools, nil
}

// someOf names the first few pools, to keep a message short.
func someOf(pools []string) string { return strings.Join(pools[:min(len(pools), 5)], " and ") }

func selectPools(ctx context.Context, server jmx, connectors []connector, selector objectName) ([]string, error) {
	var selected []string
	if selector != "" {
		var err error
		selected, err = findNamed(ctx, server, selector, maxThreads)
		if err != nil || selector.property("type") == "Executor" {
			return selected, err
		}
	}
	var pools []string
	for _, c := range connectors {
		leadsHere := func(name string) bool {
			return name == string(c.name) || samePool(objectName(name), c.threadPool)
		}
		if selector == "" || slices.ContainsFunc(selected, leadsHere) {
			pools = append(pools, string(c.pool))
		}
	}
	if len(pools) == 0 {
		return nil, fmt.Errorf("%s is no running Connector's pool; check live.mbean.name", selector)
	}
	slices.Sort(pools)
	return slices.Compact(pools), nil
}

// samePool ignores the order of properties, which transports do not keep.
func samePool(a, b objectName) bool {
	return a.domain() == b.domain() && a.property("type") == b.property("type") &&
		a.property("name") == b.property("name")
}

// threadPools is maxThreads, which Tomcat ties to minSpareThreads.
type threadPools struct{ jmxSession }

func (p threadPools) limits(ctx context.Context, target string) (most, spare int, err error) {
	attributes, err := p.attributes(ctx, target, maxThreads, minSpareThreads)
	if err != nil {
		return 0, 0, err
	}
	most, mostErr := strconv.Atoi(attributes[maxThreads])
	spare, spareErr := strconv.Atoi(attributes[minSpareThreads])
	if mostErr != nil || spareErr != nil || most == -1 && spare == -1 {
		return 0, 0, errNoLimit(target)
	}
	return most, spare, nil
}

func errNoLimit(target string) error {
	return fmt.Errorf("%w: %s has no limit on threads, as with virtual threads; remove the parameter", ErrConflict,
		target)
}

// refuseVirtual is for a Connector with virtual threads, which takes and reports any maxThreads to no effect.
// Executors and old releases lack the attribute.
func (p threadPools) refuseVirtual(ctx context.Context, target string) error {
	beans, err := p.jmx.query(ctx, objectName(target), maxThreads, useVirtualThreads)
	if len(beans) > 0 && beans[0].attributes[useVirtualThreads] == "true" {
		return errNoLimit(target)
	}
	return err
}

func (p threadPools) get(ctx context.Context, target string) (string, error) {
	if err := p.refuseVirtual(ctx, target); err != nil {
		return "", err
	}
	most, spare, err := p.limits(ctx, target)
	if err == nil && (most < spare || most < 1) {
		err = fmt.Errorf("%w: %s reports a maxThreads of %d that it has refused", ErrDiverged, target, most)
	}
	return strconv.Itoa(most), err
}

func (p threadPools) check(ctx context.Context, target, _, to string) error {
	threads, err := strconv.Atoi(to)
	if err != nil || threads < 1 {
		return fmt.Errorf("%w: maxThreads is a whole number, at least 1", ErrRejected)
	}
	if objectName(target).property("type") != "Executor" {
		return nil
	}
	// Lowering minSpareThreads would work until the next start, when server.xml brings it back.
	_, spare, err := p.limits(ctx, target)
	if err == nil && threads < spare {
		return fmt.Errorf("%w: Tomcat would not start with maxThreads %d below the Executor's minSpareThreads of %d; "+
			"raise the parameter's min, or lower minSpareThreads in server.xml", ErrRejected, threads, spare)
	}
	return err
}

func (p threadPools) set(ctx context.Context, target, value string) error {
	most, spare, err := p.limits(ctx, target)
	if err != nil {
		return err
	}
	// A Connector caps its spare count when it starts, but not when it runs. It also reports the count
	// capped at maxThreads, so one that has reached the cap may really be higher.
	threads, _ := strconv.Atoi(value)
	if objectName(target).property("type") != "Executor" && (spare > threads || spare == most) {
		capped := strconv.Itoa(max(0, min(spare, threads)))
		if err := p.jmx.set(ctx, objectName(target), minSpareThreads, capped); err != nil {
			return err
		}
	}
	return p.jmxSession.set(ctx, target, value)
}
