package resources

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
)

// MiB is the bytes in one unit of memory.
const MiB = 1 << 20

// Mebibytes is an amount of memory in MiB, rounded down.
func Mebibytes(memory resource.Quantity) int64 { return memory.Value() / MiB }

// Quantities writes a size as the API has it.
func (s Size) Quantities() v1alpha1.Size {
	return v1alpha1.Size{
		CPU:    *resource.NewMilliQuantity(s.CPU, resource.DecimalSI),
		Memory: *resource.NewQuantity(s.Memory*MiB, resource.BinarySI),
	}
}

// SizeOf reads a size from the API.
func SizeOf(size v1alpha1.Size) Size {
	return Size{CPU: size.CPU.MilliValue(), Memory: Mebibytes(size.Memory)}
}
