package parameter

import (
	"regexp"
	"strconv"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/configfile"
)

// MySQL's defaults and limits. Below instancesFrom it uses one instance, whatever the file says.
const (
	usualInstances = 8
	mostInstances  = 64
	usualChunk     = 128 << 20
	instancesFrom  = 1 << 30
)

var bufferPoolSize = regexp.MustCompile(`^(?i)(loose.)?innodb.buffer.pool.size$`)

// pinPoolInstances keeps a starting MySQL from rounding its buffer pool up to instances times chunks, which can
// nearly double it. It writes the most instances, up to those in the file, that divide every value of the range.
func (p Parameter) pinPoolInstances(text string, value int64) (string, error) {
	at := p.File.Locators[0]
	if at.Format != configfile.INI || !bufferPoolSize.MatchString(at.Path) ||
		p.Scale.Type != v1alpha1.TypeBytes || value < instancesFrom {
		return text, nil
	}
	// With loose, a MariaDB that lacks these options still starts.
	instancesAt, chunkAt := at, at
	instancesAt.Path, chunkAt.Path = "loose_innodb_buffer_pool_instances", "loose_innodb_buffer_pool_chunk_size"
	read := func(l configfile.Locator, usual int64) (int64, bool) {
		found, _ := configfile.Read(text, l) // Add reports what is wrong with the setting.
		if number, err := p.relatedSpelling().parse(found); err == nil && number > 0 {
			return number, true
		}
		return usual, false
	}
	instances, _ := read(instancesAt, usualInstances)
	chunk, chunkStated := read(chunkAt, usualChunk)
	common := gcd(value, gcd(p.Range.Min, p.Range.Step))
	instances = min(instances, mostInstances)
	for instances > 1 && common%(instances*chunk) != 0 {
		instances--
	}
	text, err := configfile.Add(text, instancesAt, strconv.FormatInt(instances, 10))
	if err != nil || instances == 1 || chunkStated {
		return text, err
	}
	// Larger chunks from another file would be multiplied by these instances.
	return configfile.Add(text, chunkAt, strconv.FormatInt(chunk, 10))
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
