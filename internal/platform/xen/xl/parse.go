package xl

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// tableRow is anchored on the right, as a name may be long or hold spaces and digits.
// The bounds on its numbers keep them within what they are parsed into.
var tableRow = regexp.MustCompile(
	`^(.*?) +(\d{1,5}) +(\d{1,12}) +(\d{1,5}) +([-r][-b][-p][-s]\S[-d]) +(\d{1,15}\.\d) ` +
		`([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}) +\S+ +\S+$`)

// parseTable reads xl list -v.
func parseTable(text string) ([]Domain, error) {
	header, rows, _ := strings.Cut(text, "\n")
	if !strings.HasPrefix(header, "Name ") {
		return nil, errors.New("xl list -v printed no table")
	}
	var domains []Domain
	seen := map[int64]bool{}
	// A name may hold newlines, so a line that is no row begins the next row's name.
	var begun strings.Builder
	for line := range strings.Lines(rows) {
		field := tableRow.FindStringSubmatch(strings.TrimSuffix(line, "\n"))
		if field == nil {
			begun.WriteString(line)
			continue
		}
		domain := Domain{Name: begun.String() + field[1], UUID: field[7]}
		begun.Reset()
		domain.ID, _ = strconv.ParseInt(field[2], 10, 64)
		domain.Memory, _ = strconv.ParseInt(field[3], 10, 64)
		domain.OnlineVCPUs, _ = strconv.ParseInt(field[4], 10, 64)
		domain.CPUTime, _ = strconv.ParseFloat(field[6], 64)
		state := field[5]
		domain.Paused, domain.Shutdown, domain.Dying = state[2] == 'p', state[3] == 's', strings.HasSuffix(state, "d")
		if seen[domain.ID] {
			return nil, fmt.Errorf("xl list -v lists domain %d twice", domain.ID)
		}
		seen[domain.ID] = true
		domains = append(domains, domain)
	}
	if begun.Len() > 0 || !seen[0] {
		return nil, errors.New("xl list -v printed a table that is cut short or of an unknown form")
	}
	return domains, nil
}

// configJSON is libxl's domain configuration. Its own domid field is always -1.
type configJSON struct {
	Create struct {
		Type string `json:"type"`
		Name string `json:"name"`
		UUID string `json:"uuid"`
	} `json:"c_info"`
	Build struct {
		MaxVCPUs   uint16   `json:"max_vcpus"`
		AvailVCPUs []uint16 `json:"avail_vcpus"`
		MaxKiB     uint64   `json:"max_memkb"`
		TargetKiB  uint64   `json:"target_memkb"`
		VideoKiB   uint64   `json:"video_memkb"`
		Scheduling struct {
			Name string `json:"sched"`
			Cap  uint32 `json:"cap"`
		} `json:"sched_params"`
	} `json:"b_info"`
}

func (c configJSON) config() Config {
	return Config{
		Name:         c.Create.Name,
		UUID:         c.Create.UUID,
		HVM:          c.Create.Type == "hvm",
		TargetMemory: int64(c.Build.TargetKiB >> 10),
		MaxMemory:    int64(c.Build.MaxKiB >> 10),
		VideoMemory:  int64(c.Build.VideoKiB >> 10),
		VCPUs:        int64(len(c.Build.AvailVCPUs)),
		MaxVCPUs:     int64(c.Build.MaxVCPUs),
		Scheduler:    c.Build.Scheduling.Name,
		Cap:          int64(c.Build.Scheduling.Cap),
	}
}

// parseConfigs reads xl list -l, by domain ID.
func parseConfigs(text string) (map[int64]Config, error) {
	var entries []struct {
		ID     int64      `json:"domid"`
		Config configJSON `json:"config"`
	}
	if err := json.Unmarshal([]byte(text), &entries); err != nil {
		return nil, fmt.Errorf(`xl list -l printed no JSON; xl.conf must not set output_format="sxp": %w`, err)
	}
	configs := make(map[int64]Config, len(entries))
	for _, entry := range entries {
		configs[entry.ID] = entry.Config.config()
	}
	return configs, nil
}

// parsePreview reads xl create --dryrun.
func parsePreview(text string) (Config, error) {
	var preview configJSON
	if err := json.Unmarshal([]byte(text), &preview); err != nil {
		return Config{}, fmt.Errorf("xl create --dryrun printed no JSON: %w", err)
	}
	return preview.config(), nil
}

// parseInfo reads xl info.
func parseInfo(text string) (Host, error) {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		values[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	host := Host{Version: values["xen_version"]}
	for key, field := range map[string]*int64{
		"nr_cpus": &host.CPUs, "total_memory": &host.TotalMemory, "free_memory": &host.FreeMemory,
	} {
		value, err := strconv.ParseUint(values[key], 10, 32)
		if err != nil {
			return Host{}, fmt.Errorf("xl info gave no number for %s", key)
		}
		*field = int64(value)
	}
	return host, nil
}
