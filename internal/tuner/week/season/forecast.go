package season

// Forecast is what to be ready for at one moment, and what each amount of headroom above that is worth.
type Forecast struct {
	// Load is in requests per second, margin included.
	Load float64
	// Busy is a load that the application has often had, and seldom passed.
	Busy float64
	// Valued means that Choose weighs the price of changing. It is false only for comparison.
	Valued bool

	values ladder
	price  float64
}

// Choose returns the size to have, which is never below least or what the forecast takes. It is the present one
// unless another is better by more than the price of changing. sizeFor gives the size that carries a load.
func (f *Forecast) Choose(present, least int64, sizeFor func(load float64) int64) int64 {
	var sizes [rungs]int64
	for k := range sizes {
		sizes[k] = max(sizeFor(f.Load*headroom[k]), least)
	}
	// Sizes are coarser than rungs, so each is worth what the highest rung that it reaches is.
	cost := func(size int64) float64 {
		k := rungs - 1
		for sizes[k] > size {
			k--
		}
		return f.values[k]
	}
	best := sizes[0]
	for _, size := range sizes {
		if cost(size) < cost(best) {
			best = size
		}
	}
	if sizes[0] <= present && present <= sizes[rungs-1] && cost(present) <= cost(best)+f.price {
		return present
	}
	return best
}
