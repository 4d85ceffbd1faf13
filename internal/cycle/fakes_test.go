package cycle

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
)

// guest is a fake VM with a server in it, whose one live setting is its pool, in MiB.
type guest struct {
	platform.Machine

	entry string
	boots int
	// stuck keeps a requested change from landing.
	stuck bool
	// bootless plays a machine for which the platform has started nothing.
	bootless bool
	// liveCeiling, if set, is the most that it can get without a restart.
	liveCeiling resources.Size

	pool, bootPool int64
	// status, if not zero, is the server's answer to everything; rejectAbove makes it refuse large pools.
	status      int
	rejectAbove int64
	requests    int
}

// The fakes below are the methods of world that stand for a platform, servers and Prometheus.

func (w *world) Inspect(_ context.Context, _ string, vm v1alpha1.VM) ([]platform.Machine, error) {
	var machines []platform.Machine
	for _, g := range w.guests {
		if g.entry != vm.Name {
			continue
		}
		m := g.Machine
		m.Target = vm
		if !g.bootless {
			m.Boot = strconv.Itoa(g.boots)
		}
		// As on KubeVirt, CPU shrinks only by a restart.
		m.Limits.Restart = resources.Span{
			Floor:   resources.Size{CPU: 1000, Memory: 512},
			Ceiling: resources.Size{CPU: 16000, Memory: 16384},
		}
		m.Limits.Live = m.Limits.Restart
		m.Limits.Live.Floor.CPU, m.Limits.OneWayCPU = m.Size.CPU, true
		m.Limits.Live.Ceiling = cmp.Or(g.liveCeiling, m.Limits.Live.Ceiling).Max(m.Size)
		machines = append(machines, m)
	}
	if machines == nil {
		return nil, &platform.Refusal{Reason: "VMNotFound", Message: "there is no such VM"}
	}
	return machines, nil
}

func (w *world) Resize(_ context.Context, m platform.Machine, size resources.Size) error {
	if w.refusal != nil {
		return w.refusal
	}
	g := w.guest(m.Name)
	g.Requested, g.Progress = size, platform.Pending
	w.wrote("resize %s %s", m.Name, size.String())
	return nil
}

func (w *world) Restart(_ context.Context, m platform.Machine, size resources.Size) error {
	g := w.guest(m.Name)
	if m.Boot == "" {
		g.Requested = size
		w.wrote("size %s %s", m.Name, size)
	}
	if m.Boot != strconv.Itoa(g.boots) {
		return nil
	}
	if slices.ContainsFunc(w.guests, func(other *guest) bool { return other != g && other.status != 0 }) {
		w.t.Errorf("%s was restarted while another server was down", m.Name)
	}
	g.boots++
	g.Requested, g.Size, g.Progress = size, size, platform.Pending
	g.status, g.pool = http.StatusServiceUnavailable, w.startingPool(g)
	w.wrote("restart %s %s", m.Name, size.String())
	return nil
}

func (w *world) Withdraw(_ context.Context, m platform.Machine) error {
	g := w.guest(m.Name)
	g.Requested, g.Progress = g.Size, platform.Settled
	w.wrote("withdraw %s", m.Name)
	return nil
}

// land completes the changes that are under way.
func (w *world) land() {
	for _, g := range w.guests {
		if g.Progress == platform.Pending && !g.stuck {
			g.Size, g.Progress, g.status = g.Requested, platform.Settled, 0
		}
	}
}

func (w *world) addGuest(entry, name string, size resources.Size, pool int64) *guest {
	g := &guest{entry: entry, pool: pool, bootPool: pool, Machine: platform.Machine{
		NamespacedName: types.NamespacedName{Namespace: namespace, Name: name},
		Address:        fmt.Sprint("127.0.0.", 1+len(w.guests)),
		Size:           size, Requested: size, Progress: platform.Settled, Step: resources.Size{CPU: 1000, Memory: 2},
		Deadline: 5 * time.Minute, ReadsConfigMaps: true,
		Usage:    v1alpha1.UsageQueries{CPU: "cpu", Memory: "memory", Cache: "cache"},
		PastSize: platform.SizeQueries{CPU: "cores", Memory: "bytes"}, Migrates: true,
	}}
	listener, err := new(
		net.ListenConfig,
	).Listen(w.t.Context(), "tcp", net.JoinHostPort(g.Address, strconv.Itoa(w.port)))
	if err != nil {
		w.t.Fatal(err)
	}
	w.port = listener.Addr().(*net.TCPAddr).Port
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: w.hook(g)}}
	server.Start()
	w.t.Cleanup(server.Close)
	w.guests = append(w.guests, g)
	return g
}

func (w *world) hook(g *guest) http.HandlerFunc {
	return func(reply http.ResponseWriter, request *http.Request) {
		g.requests++
		body, _ := io.ReadAll(request.Body)
		value, _ := strconv.ParseInt(string(body), 10, 64)
		switch {
		case g.status != 0:
			reply.WriteHeader(g.status)
		case request.Method == http.MethodGet:
			fmt.Fprint(reply, g.pool)
		case g.rejectAbove > 0 && value > g.rejectAbove:
			reply.WriteHeader(http.StatusUnprocessableEntity)
		default:
			g.pool = value
			w.wrote("set %s %d", g.Name, value)
		}
	}
}

// Value answers each query by its text: a fault from w.faults, else a number from w.figures,
// where one for the machine comes first.
func (w *world) Value(_ context.Context, query prometheus.Query, _ time.Time) (float64, error) {
	if kind, found := w.faults[query.Text]; found {
		return 0, &fault.Fault{Reason: kind, Message: strings.ToLower(string(kind))}
	}
	if query.Window != 0 && query.Window != interval*2/3 {
		w.t.Errorf("query %s looks back over %s, into the time to settle", query.Text, query.Window)
	}
	if figure, found := w.figures[query.Text+" "+query.VM]; found {
		return figure, nil
	}
	return w.figures[query.Text], nil
}

// Range answers from w.past, or else with nothing.
func (w *world) Range(_ context.Context, query prometheus.Query, steps prometheus.Steps) ([]float64, error) {
	w.ranges++
	if w.pastFault != nil {
		return nil, w.pastFault
	}
	figures := steps.Unknown()
	if at, found := w.past[query.Text]; found {
		for i := range figures {
			figures[i] = at(steps.At(i))
		}
	}
	return figures, nil
}

// lineup is an entry's guests, of which all but the first can be stopped.
func (w *world) lineup(entry string) (lineup platform.Lineup) {
	for _, g := range w.guests {
		if g.entry == entry {
			lineup = append(lineup, platform.Replica{
				Name:       g.Name,
				On:         g.Progress != platform.Stopped,
				Serving:    observe.Steady(g.Machine),
				Switchable: len(lineup) > 0,
				Size:       g.Requested,
			})
		}
	}
	return lineup
}

func (w *world) Fleet(_ context.Context, _ string, vm v1alpha1.VM, _ *platform.Added) (platform.Fleet, error) {
	return w.lineup(vm.Name).Fleet(time.Hour), w.refusal
}

func (w *world) Scale(_ context.Context, _ string, vm v1alpha1.VM, count int64, _ *platform.Added) error {
	lineup := w.lineup(vm.Name)
	start, stop := lineup.Toward(count)
	for _, i := range start {
		g := w.guest(lineup[i].Name)
		g.boots++
		g.Progress, g.pool = platform.Pending, w.startingPool(g)
		w.wrote("start %s", g.Name)
	}
	for _, i := range stop {
		w.guest(lineup[i].Name).Progress = platform.Stopped
		w.wrote("stop %s", lineup[i].Name)
	}
	return nil
}

func (w *world) SetNotes(_ context.Context, m platform.Machine, notes platform.Notes) error {
	if w.refusal == nil {
		w.guest(m.Name).Notes = notes
	}
	return w.refusal
}
