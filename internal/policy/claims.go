package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/configfile"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy/parameter"
)

// Older reports whether a wins a claim against b.
func Older(a, b metav1.Object) bool {
	byAge := a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	return cmp.Or(byAge, strings.Compare(a.GetName(), b.GetName())) < 0
}

// The members of a pool are named <pool>-<index>.
var memberName = regexp.MustCompile(`^(.+)-[0-9]+$`)

// VMClaims returns what an entry tunes, and the claims of others that would overlap with it. The first claim is
// the entry's own machine or pool. A selector overlaps with nothing, as it gives way.
func VMClaims(vm v1alpha1.VM) (claims, rivals []string) {
	target := vm.Target()
	if target.Selector != nil {
		return []string{SelectorClaim(target.Platform)}, nil
	}
	machine := func(name string) string { return machineClaim(target.Platform, name) }
	pool := func(name string) string { return target.Platform + "/pool/" + name }
	memberOf := func(name string) string { return target.Platform + "/member/" + name }
	if target.Pool != "" {
		return []string{pool(target.Pool)}, []string{pool(target.Pool), memberOf(target.Pool)}
	}
	names := []string{target.Machine}
	if vm.Replicas != nil {
		names = append(names, vm.Replicas.Standby...)
	}
	for _, name := range names {
		claims = append(claims, machine(name))
		rivals = append(rivals, machine(name))
		if member := memberName.FindStringSubmatch(name); member != nil {
			claims = append(claims, memberOf(member[1]))
			rivals = append(rivals, pool(member[1]))
		}
	}
	return claims, rivals
}

func machineClaim(platform, name string) string { return platform + "/machine/" + name }

// SelectorClaim is the claim of every entry with a selector on a platform.
func SelectorClaim(platform string) string { return platform + "/selector" }

// Overlap reports whether two entries can mean the same machine.
func Overlap(a, b v1alpha1.VM) bool {
	claims, _ := VMClaims(a)
	_, rivals := VMClaims(b)
	return slices.ContainsFunc(claims, func(claim string) bool { return slices.Contains(rivals, claim) })
}

// Lose gives up an entry that an older cluster also lists.
func (c *Cluster) Lose(vm, winner string) {
	c.Lost[vm] = fault.New(fault.Conflict, "the older VMCluster %s also lists it; remove it from one of them", winner)
}

// Lose rejects an application for a setting that an older one also writes.
func (a *App) Lose(claim, winner string) {
	a.Reject(fault.New(fault.Conflict,
		"the older AppTuning %s also sets %s; remove the parameter from one of them", winner, claim))
}

// AppClaims describes each setting that an AppTuning writes. One that is not valid writes none.
func AppClaims(app *v1alpha1.AppTuning) []string {
	parameters, _ := parameter.Resolve(app)
	return App{AppTuning: app, Parameters: parameters}.Claims()
}

// Claims describes each setting that the application writes.
func (a App) Claims() []string {
	var claims []string
	for _, p := range a.Parameters {
		claims = append(claims, settingClaims(a.Spec.ClusterRef.Name, p)...)
	}
	return claims
}

func settingClaims(cluster string, p parameter.Parameter) []string {
	var claims []string
	for _, locator := range slices.Concat(p.File.Locators, p.File.Followers()) {
		place := locator.Path
		if locator.Format == configfile.INI {
			place = locator.Section + "." + variableName(place)
		}
		if locator.Heap != "" {
			place += " beside " + locator.Heap
		}
		claims = append(claims, fmt.Sprintf("%s in %s", cmp.Or(place, "the value"), p.File))
	}
	if p.Live == nil {
		return claims
	}
	server := live.ServerOf(*p.Live)
	where := fmt.Sprintf("port %d of %s", server.Port, cmp.Or(server.Host, "VM "+cluster+"/"+p.VM))
	for _, setting := range live.Settings(*p.Live) {
		claims = append(claims, setting+" on "+where)
	}
	return claims
}

func variableName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "_")) }
