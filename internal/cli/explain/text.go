package explain

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
)

// Table prints aligned rows under a heading, or nothing if there is no row. An empty cell is a dash.
func Table(out io.Writer, heading string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(strings.Join(strings.Fields(cell), " "), "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
}

// WriteList prints a line for each policy. Unless wide, it cuts a long reason short.
func WriteList(out io.Writer, summaries []Summary, withNamespace, wide bool) {
	heading := "NAME\tMODE\tREADY\tSLO\tVMS\tCURRENT\tRECOMMENDED\tSAVED\tCOULD SAVE\tWHY"
	if withNamespace {
		heading = "NAMESPACE\t" + heading
	}
	rows := make([][]string, len(summaries))
	for i, s := range summaries {
		if withNamespace {
			rows[i] = []string{s.Namespace}
		}
		const narrow = 60
		if why := []rune(s.Why); !wide && len(why) > narrow {
			s.Why = string(why[:narrow-3]) + "..."
		}
		rows[i] = append(rows[i], s.Name, string(s.Mode), strconv.FormatBool(s.Ready), s.SLO, fmt.Sprint(s.Machines),
			size(s.Current), size(s.Recommended), s.saved(), s.possible(), s.Why)
	}
	Table(out, heading, rows)
	writePrices(out, summaries)
}

func size(s *v1alpha1.Size) string {
	if s == nil {
		return ""
	}
	return resources.SizeOf(*s).String()
}

// Explanation is all that status says of a policy.
type Explanation struct {
	Summary

	// Doing is empty while a problem stops the loop.
	Doing        string                   `json:"doing,omitempty"`
	Goal         v1alpha1.Goal            `json:"goal,omitempty"`
	Intervals    int64                    `json:"intervals"`
	Applications []Application            `json:"applications,omitempty"`
	VMs          []v1alpha1.VMStatus      `json:"vms,omitempty"`
	Moves        []v1alpha1.Move          `json:"moves,omitempty"`
	Requests     []v1alpha1.RequestStatus `json:"requests,omitempty"`
	Decisions    []v1alpha1.Decision      `json:"decisions,omitempty"`

	now time.Time
}

// Application is how one AppTuning fares.
type Application struct {
	Name       string                     `json:"name"`
	SLO        v1alpha1.SLO               `json:"slo"`
	Verdict    string                     `json:"verdict,omitempty"`
	Doing      string                     `json:"doing,omitempty"`
	Measured   *v1alpha1.Measurement      `json:"measured,omitempty"`
	Forecast   *v1alpha1.Forecast         `json:"forecast,omitempty"`
	Parameters []v1alpha1.ParameterStatus `json:"parameters,omitempty"`
}

// Explain reads a policy's status.
func Explain(p manifest.Policy, now time.Time) Explanation {
	e := Explanation{Summary: Summarize(p, now), now: now}
	if p.Cluster == nil {
		return e
	}
	if len(e.Problems) == 0 || e.Ready && e.Problems[0].Reason != fault.OperatorSilent {
		e.Doing = doing(p)
	}
	status := p.Cluster.Status
	e.Goal, e.Intervals = p.Cluster.Spec.Goal, status.Intervals
	e.VMs, e.Moves, e.Requests, e.Decisions = status.VMs, status.Moves, status.Requests, status.Decisions
	for _, app := range p.Apps {
		slo := condition(app.Status.Conditions, v1alpha1.ConditionSLOMet)
		e.Applications = append(e.Applications, Application{
			Name: app.Name, SLO: app.Spec.SLO, Verdict: slo.Reason, Doing: slo.Message,
			Measured: app.Status.Measured, Forecast: app.Status.Forecast, Parameters: app.Status.Parameters,
		})
	}
	return e
}

// Write prints the explanation with the latest decisions.
func (e Explanation) Write(out io.Writer, decisions int) {
	fmt.Fprintf(out, "VMCluster %s in namespace %s", e.Name, e.Namespace)
	if e.Mode != "" {
		intervals := "intervals"
		if e.Intervals == 1 {
			intervals = "interval"
		}
		fmt.Fprintf(out, ": mode %s, goal %s, %d %s measured", e.Mode, e.Goal, e.Intervals, intervals)
	}
	fmt.Fprintln(out)
	if e.Doing != "" {
		fmt.Fprintln(out, "Now:      ", e.Doing)
	}
	for _, problem := range e.Problems {
		fmt.Fprintf(out, "Problem:   %s: %s (%s)\n", problem.Object, problem.Message, problem.Reason)
	}
	if e.Current != nil {
		recommended := cmp.Or(size(e.Recommended), "nothing yet")
		fmt.Fprintf(out, "Allocated: %s; recommended: %s\n", size(e.Current), recommended)
	}
	e.writeSavings(out)
	applications, parameters := e.applicationRows()
	Table(out, "\nAPPLICATION\tSLO\tRESPONSE\tTARGET\tERRORS\tREQUESTS/S\tFORECAST\tWHY", applications)
	Table(out, "\nVM\tREPLICAS\tORIGINAL\tCURRENT\tRECOMMENDED\tCPU USE\tMEMORY USE\tWHY", e.vmRows())
	Table(out, "\nADVICE FOR\tEVIDENCE", e.evidenceRows())
	Table(out, "\nPARAMETER\tCURRENT\tSTORED\tRECOMMENDED\tWHY", parameters)
	Table(out, "\nMOVE\tFROM\tTO\tSTATE\tWHY", e.moveRows())
	Table(out, "\nREQUEST\tFOR\tSTATE\tWHY", e.requestRows())
	var rows [][]string
	for _, d := range e.Decisions[:min(len(e.Decisions), decisions)] {
		age := duration.HumanDuration(e.now.Sub(d.Time.Time))
		rows = append(rows, []string{
			age, string(d.Action), string(d.Method), d.Subject(), resources.Readable(d.From), resources.Readable(d.To), d.Reason,
		})
	}
	Table(out, "\nAGE\tDECISION\tHOW\tTARGET\tFROM\tTO\tWHY", rows)
}

func (e Explanation) applicationRows() (applications, parameters [][]string) {
	for _, app := range e.Applications {
		measured := cmp.Or(app.Measured, &v1alpha1.Measurement{})
		var response, forecast string
		if measured.ResponseTime != nil {
			response = measured.ResponseTime.Duration.String()
		}
		if app.Forecast != nil {
			forecast = app.Forecast.Load
			if !app.Forecast.Trusted {
				forecast += " (unused)"
			}
		}
		applications = append(applications, []string{
			app.Name, app.Verdict, response, app.SLO.ResponseTime.Duration.String(), measured.ErrorRatio,
			measured.Throughput, forecast, app.Doing,
		})
		for _, p := range app.Parameters {
			name := app.Name + "/" + p.Name
			parameters = append(parameters, []string{name, p.Current, p.Stored, p.Recommended, p.Message})
		}
	}
	return applications, parameters
}

func (e Explanation) vmRows() (rows [][]string) {
	percent := func(share *int32) string {
		if share == nil {
			return ""
		}
		return fmt.Sprint(*share, "%")
	}
	for _, vm := range e.VMs {
		replicas := fmt.Sprint(vm.Replicas)
		if advised := vm.RecommendedReplicas; advised != 0 && advised != vm.Replicas {
			replicas += fmt.Sprintf(" (%d recommended)", advised)
		}
		rows = append(rows, []string{
			vm.Name, replicas, size(vm.Original), size(vm.Current), size(vm.Recommended),
			percent(vm.CPUPercent), percent(vm.MemoryPercent), vm.Message,
		})
	}
	return rows
}

func (e Explanation) evidenceRows() (rows [][]string) {
	for _, vm := range e.VMs {
		if vm.Evidence != "" {
			rows = append(rows, []string{vm.Name, vm.Evidence})
		}
	}
	return rows
}

func (e Explanation) moveRows() (rows [][]string) {
	for _, move := range e.Moves {
		state := "planned"
		if move.Started != nil {
			state = "moving for " + duration.HumanDuration(e.now.Sub(move.Started.Time))
		}
		rows = append(rows, []string{move.Machine, move.From, move.To, state, move.Reason})
	}
	return rows
}

func (e Explanation) requestRows() (rows [][]string) {
	for _, r := range e.Requests {
		rows = append(rows, []string{r.ID, cmp.Or(r.VM, r.App), string(r.State), r.Message})
	}
	return rows
}
