package formats

// IntRange returns the least and greatest of some values, of which there is at least one.
func IntRange(values []int64) (low, high int64) {
	low, high = values[0], values[0]
	if whole := len(values) &^ 15; UseAssembly && whole > 0 {
		var bounds [8]int64
		rangeAVX2(values[:whole], &bounds)
		low, high = min(bounds[0], bounds[1], bounds[2], bounds[3]), max(bounds[4], bounds[5], bounds[6], bounds[7])
		values = values[whole:]
	}
	for _, value := range values {
		low, high = min(low, value), max(high, value)
	}
	return low, high
}
