package placement

import "slices"

// Chromosome is a placement: the host of each VM. It stands for the paper's matrix, which has a row for each
// VM, a column for each host and a single 1 in each row.
type Chromosome []int

// locate finds a bit of the paper's bit string, which reads the matrix column by column.
func (c Chromosome) locate(bit int) (vm, host int) { return bit % len(c), bit / len(c) }

func (c Chromosome) isSet(bit int) bool {
	vm, host := c.locate(bit)
	return c[vm] == host
}

// flip inverts a bit. Each row keeps its single 1: a VM whose bit is cleared goes to the fallback host.
func (c Chromosome) flip(bit, fallback int) {
	vm, host := c.locate(bit)
	if c.isSet(bit) {
		host = fallback
	}
	c[vm] = host
}

// cross is one-point crossover. Every column is cut at the same row, so bits never change column.
func (c Chromosome) cross(other Chromosome, row int) Chromosome {
	return slices.Concat(c[:row], other[row:])
}
