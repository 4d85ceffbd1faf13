package resources

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
)

// Cores writes millicores for people, as in "1.5".
func Cores(millicores int64) string {
	return strconv.FormatFloat(float64(millicores)/1000, 'f', -1, 64)
}

// Gi writes MiB for people, as in "2.25Gi". The unit is always the same, so that amounts can be compared.
func Gi(mebibytes int64) string {
	per := 100.0
	// Two decimals would make nothing of a few MiB.
	if max(mebibytes, -mebibytes) < 100 {
		per = 1000
	}
	return strconv.FormatFloat(math.Round(float64(mebibytes)/1024*per)/per, 'f', -1, 64) + "Gi"
}

const afterCPU = " CPU, "

// String writes a size for people, as in "2 CPU, 2.25Gi". It may round memory.
func (s Size) String() string { return Cores(s.CPU) + afterCPU + Gi(s.Memory) }

// Exact writes a size for programs, as in "1500m CPU, 2304Mi".
func (s Size) Exact() string {
	quantities := s.Quantities()
	return fmt.Sprint(quantities.CPU.String(), afterCPU, quantities.Memory.String())
}

// ParseExact reads what Exact wrote.
func ParseExact(exact string) (size Size, valid bool) {
	cpuText, memoryText, _ := strings.Cut(exact, afterCPU)
	cpu, cpuErr := resource.ParseQuantity(cpuText)
	memory, memoryErr := resource.ParseQuantity(memoryText)
	return SizeOf(v1alpha1.Size{CPU: cpu, Memory: memory}), cpuErr == nil && memoryErr == nil
}

// Readable turns what Exact wrote into what String would have. It leaves any other text as it is.
func Readable(exact string) string {
	if size, valid := ParseExact(exact); valid {
		return size.String()
	}
	return exact
}
