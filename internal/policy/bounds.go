package policy

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
)

// widest is what a selector without bounds allows. KubeVirt's own ceilings are four times the size at boot.
var widest = v1alpha1.PercentBounds{Min: "0%", Max: "400%"}

// WidestBounds are those of a selector that states none.
func WidestBounds() *v1alpha1.RelativeBounds {
	return &v1alpha1.RelativeBounds{CPU: &widest, Memory: &widest}
}

// smallest is the least that relative bounds allow a VM which is not smaller already.
var smallest = resources.Size{CPU: 1000, Memory: 1024}

// FollowsFirstSize reports whether an entry's bounds depend on its VM's size at first sight.
func FollowsFirstSize(vm v1alpha1.VM) bool { return vm.Relative != nil || vm.Selected }

// WithBounds works out a VM's bounds from its size at first sight.
func WithBounds(vm v1alpha1.VM, first resources.Size) v1alpha1.VM {
	declared := vm
	vm = withRelative(vm, first)
	// Nobody chose a selector's max for this VM, so it stops growth but takes nothing away.
	if had := first.Quantities(); vm.Selected {
		vm.CPU, vm.Memory = sparing(vm.CPU, declared.CPU, had.CPU), sparing(vm.Memory, declared.Memory, had.Memory)
	}
	return vm
}

// sparing raises the max of bounds to what a VM had, if that is above the absolute max.
func sparing(bounds, absolute *v1alpha1.Bounds, had resource.Quantity) *v1alpha1.Bounds {
	if absolute == nil || had.Cmp(absolute.Max) <= 0 {
		return bounds
	}
	return &v1alpha1.Bounds{Min: bounds.Min, Max: had}
}

// withRelative lets absolute bounds narrow the relative ones, and win where the two do not overlap.
func withRelative(vm v1alpha1.VM, first resources.Size) v1alpha1.VM {
	if vm.Relative == nil {
		return vm
	}
	scaled := func(cpu, memory v1alpha1.Percent) resources.Size {
		return resources.Size{CPU: first.CPU * percent(cpu) / 100, Memory: first.Memory * percent(memory) / 100}
	}
	cpu, memory := ptr.Deref(vm.Relative.CPU, widest), ptr.Deref(vm.Relative.Memory, widest)
	low := scaled(cpu.Min, memory.Min).Max(smallest.Min(first))
	least, most := low.Quantities(), scaled(cpu.Max, memory.Max).Max(low).Quantities()
	if vm.Relative.CPU != nil {
		vm.CPU = narrowed(v1alpha1.Bounds{Min: least.CPU, Max: most.CPU}, vm.CPU)
	}
	if vm.Relative.Memory != nil {
		vm.Memory = narrowed(v1alpha1.Bounds{Min: least.Memory, Max: most.Memory}, vm.Memory)
	}
	return vm
}

func narrowed(relative v1alpha1.Bounds, absolute *v1alpha1.Bounds) *v1alpha1.Bounds {
	if absolute == nil {
		return &relative
	}
	clamp := func(amount resource.Quantity) resource.Quantity {
		switch {
		case amount.Cmp(absolute.Min) < 0:
			return absolute.Min
		case amount.Cmp(absolute.Max) > 0:
			return absolute.Max
		}
		return amount
	}
	return &v1alpha1.Bounds{Min: clamp(relative.Min), Max: clamp(relative.Max)}
}

func percent(text v1alpha1.Percent) int64 {
	// The API server has checked the form.
	value, _ := strconv.ParseInt(strings.TrimSuffix(string(text), "%"), 10, 64)
	return value
}
