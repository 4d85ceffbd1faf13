package xl

import (
	"context"
	"regexp"
	"strconv"
)

// Report is what a guest last wrote to xenstore. It is the guest's word, and stays when its writer dies.
type Report struct {
	// Available is the memory that the guest can spare.
	Available int64
	// Heartbeat differs from one report to the next, and means nothing else.
	Heartbeat string
}

const domainsKey = "/local/domain"

// Reports reads the given guests' reports, by domain ID, in at most two calls.
func (d Driver) Reports(ctx context.Context, domains []Domain) (map[int64]Report, error) {
	if len(domains) == 0 {
		return map[int64]Report{}, nil
	}
	args := []string{"xenstore-ls", "-f"}
	for _, domain := range domains {
		args = append(args, domainsKey+"/"+number(domain.ID)+"/data")
	}
	output, err := d.run(ctx, CallTimeout, Command{Args: args})
	if output.ExitCode != 0 {
		// xenstore-ls stops at a missing folder, and a guest can remove its own. It must not hide the others'.
		output, err = d.run(ctx, CallTimeout, Command{Args: []string{"xenstore-ls", "-f", domainsKey}})
	}
	if err != nil {
		return nil, err
	}
	return parseReports(output.Stdout), nil
}

// xenstore-ls escapes the newlines in a value, so a guest cannot write a line for another.
var (
	availableLine = regexp.MustCompile(`(?m)^` + domainsKey + `/(\d{1,5})/data/meminfo_free = "(\d{1,15})"$`)
	heartbeatLine = regexp.MustCompile(`(?m)^` + domainsKey + `/(\d{1,5})/data/cotuner_heartbeat = "(.{1,64})"$`)
)

// parseReports reads xenstore-ls -f. It leaves out a report that lacks either key or is malformed.
func parseReports(text string) map[int64]Report {
	heartbeats := map[string]string{}
	for _, field := range heartbeatLine.FindAllStringSubmatch(text, -1) {
		heartbeats[field[1]] = field[2]
	}
	reports := map[int64]Report{}
	for _, field := range availableLine.FindAllStringSubmatch(text, -1) {
		if heartbeat, ok := heartbeats[field[1]]; ok {
			id, _ := strconv.ParseInt(field[1], 10, 64)
			kib, _ := strconv.ParseInt(field[2], 10, 64)
			reports[id] = Report{Available: kib >> 10, Heartbeat: heartbeat}
		}
	}
	return reports
}
