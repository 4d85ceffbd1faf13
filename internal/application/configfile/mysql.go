package configfile

import (
	"fmt"
	"regexp"
	"strings"
)

// The rules by which MySQL and MariaDB servers read option files.
var (
	// serverGroup captures the version that a group is limited to.
	serverGroup = regexp.MustCompile(`^(?i:server|client-server|galera|(?:mysqld|mariadbd?)(?:-(\d+\.\d+))?)$`)
	// optionValue captures a value up to a # outside quotes.
	optionValue = regexp.MustCompile(
		`^[ \t]*((?:[ \t]*(?:"(?:\\.|[^"\\])*(?:"|\\?$)|'(?:\\.|[^'\\])*(?:'|\\?$)|[^ \t#"']))*)`)
	optionEscapes   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `'`, `\'`)
	optionUnescapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n", `\t`, "\t", `\r`, "\r",
		`\b`, "\b", `\s`, " ")
)

func groupVersion(group string) string {
	if match := serverGroup.FindStringSubmatch(group); match != nil {
		return match[1]
	}
	return ""
}

// serverMayRead reports whether a server that reads the section may also read the group.
// Text before any group counts, because operators such as Percona's put the header in front of it.
func serverMayRead(group, section string) bool {
	version, known := groupVersion(group), groupVersion(section)
	return group == "" || serverGroup.MatchString(group) && (version == "" || known == "" || version == known)
}

func optionName(key string) string {
	return strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(key), "-", "_"), "loose_")
}

// abbreviates covers the short names of older files, such as key_buffer. MariaDB takes any unique prefix,
// but other prefixes can be options themselves, as innodb_io_capacity and log_tc are.
func abbreviates(name, option string) bool { return name+"_size" == option && name != "log_tc" }

func switches(name, option string) bool {
	prefix, rest, _ := strings.Cut(name, "_")
	return rest == option && (prefix == "skip" || prefix == "disable" || prefix == "enable")
}

// serverOption returns the value on the last line that sets an option, which is the one that counts.
func (k iniKey) serverOption(text string, last iniLine) (site, error) {
	if groupVersion(last.group) != "" && groupVersion(k.section) == "" {
		return site{}, fmt.Errorf("%w: %s sets it for one server version only; "+
			"name your server's version in the section, such as mariadb-10.11 or mysqld-8.0",
			ErrAmbiguous, lineNames(text, last.start))
	}
	if switches(optionName(last.key), optionName(k.key)) {
		return site{}, fmt.Errorf(
			"%w: %s sets it with a skip, disable or enable prefix; write it there as %s = ON or OFF",
			ErrAmbiguous, lineNames(text, last.start), k.key)
	}
	return last.site(text, optionValue, optionUnescapes.Replace, optionEscapes.Replace), nil
}
