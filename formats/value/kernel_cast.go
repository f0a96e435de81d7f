package value

import (
	"math"

	"github.com/factkey/factkey/formats"
)

// castKernel converts values until it meets one that needs the general routine, and returns how many it converted.
type castKernel func(out, in []int64) int

// kernel returns the kernel for a pair of types, or nil.
func (c caster) kernel(from, to formats.Type) castKernel {
	switch {
	case from.InBytes() || to.InBytes():
	case from.IsTime() && to.IsTime() && !c.shift(from, to).isNone():
		return c.shift(from, to).kernel(from, to, c.key)
	case from.IsInteger() && to.IsInteger() && holdsIntegers(to, from),
		from.IsTime() && to.IsTime() && tick(from) == tick(to):
		return func(out, in []int64) int { return copy(out, in) }
	case isFixedPoint(from) && isFixedPoint(to):
		least, most := IntRange(to)
		if from.Kind == formats.Uint64 {
			least = 0 // what looks negative is beyond int64
		}
		if to.Scale < from.Scale {
			return divideKernel(int64(pow10[from.Scale-to.Scale]), least, most)
		}
		return multiplyKernel(int64(pow10[to.Scale-from.Scale]), least, most)
	case from.Kind == formats.Float64 && to.IsInteger():
		return floatToIntegerKernel(IntRange(to))
	case from.IsTime() && to.IsTime() && tick(from) > tick(to):
		return multiplyKernel(tick(from)/tick(to), math.MinInt64, math.MaxInt64)
	case !c.key:
	case from.IsTime() && to.IsTime() && tick(from) == tick(formats.Of(formats.Timestamp)) && to.Kind == formats.Date:
		return microsToDays
	case from.IsTime() && to.IsTime() && from.Unit == formats.Nanos:
		return floorKernel(tick(to))
	case from.IsInteger() && to.Kind == formats.Date:
		return compactToDays
	}
	return nil
}

func isFixedPoint(t formats.Type) bool { return t.IsInteger() || t.Kind == formats.Decimal }

func multiplyKernel(factor, least, most int64) castKernel {
	least, most = least/factor, most/factor
	return func(out, in []int64) int {
		for i, n := range in {
			if n < least || n > most {
				return i
			}
			out[i] = n * factor
		}
		return len(in)
	}
}

func divideKernel(divisor, least, most int64) castKernel {
	return func(out, in []int64) int {
		for i, n := range in {
			out[i] = n / divisor
			if n%divisor != 0 || out[i] < least || out[i] > most {
				return i
			}
		}
		return len(in)
	}
}

func floorKernel(divisor int64) castKernel {
	return func(out, in []int64) int {
		for i, n := range in {
			out[i] = FloorDiv(n, divisor)
		}
		return len(in)
	}
}

// microsToDays is floorKernel with a constant divisor, which compiles to a multiplication.
func microsToDays(out, in []int64) int {
	for i, micros := range in {
		out[i] = FloorDiv(micros, formats.MicrosPerDay)
	}
	return len(in)
}

func floatToIntegerKernel(least, most int64) castKernel {
	low, high := float64(max(least, -maxExactInteger)), float64(min(most, maxExactInteger))
	return func(out, in []int64) int {
		for i, held := range in {
			f := math.Float64frombits(uint64(held))
			out[i] = int64(f)
			if f < low || f > high || float64(out[i]) != f {
				return i
			}
		}
		return len(in)
	}
}

func compactToDays(out, in []int64) int {
	for i, n := range in {
		var ok bool
		out[i], ok = compactDays(n)
		if !ok {
			return i
		}
	}
	return len(in)
}
