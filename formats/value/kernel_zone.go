package value

import (
	"math"
	"time"

	"github.com/factkey/factkey/formats"
)

// Times in this file are seconds since 1970.
const (
	// Before firstChange a zone kept its local mean time.
	firstChange = -5_364_662_400 // 1800
	// The calendar repeats every 400 years, and so do the rules that a zone ends with.
	cycleStart   = 4_102_444_800 // 2100
	cycleSeconds = 146_097 * secondsPerDay
	// Outside the years 0 to 10000 a time only stands for an open end, and is not shifted.
	earliestShifted, latestShifted = -62_167_219_200, 253_433_923_200

	bucketBits = 22 // 48 days
)

// offsets tells a zone's offset from UTC by the time on one clock.
type offsets struct {
	ends    []int64  // of each stretch with one offset
	seconds []int64  // east of UTC
	buckets []uint16 // the stretch in which each starts
}

// shifts are the offsets by the time in UTC, and by the zone's own.
type shifts struct{ byUTC, byLocal offsets }

func listShifts(location *time.Location) *shifts {
	var s shifts
	at := time.Unix(firstChange, 0).In(location)
	_, offset := at.Zone()
	for at.Unix() < cycleStart+cycleSeconds {
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(at) {
			end = at.Add(time.Hour) // ZoneBounds ends a leap year a day early
		}
		at = end
		if _, next := at.Zone(); next != offset {
			s.byUTC.add(at.Unix(), offset)
			// Local times that the change skips or repeats keep the offset from before it.
			s.byLocal.add(at.Unix()+int64(max(offset, next)), offset)
			offset = next
		}
	}
	s.byUTC.finish(offset)
	s.byLocal.finish(offset)
	return &s
}

func (o *offsets) add(end int64, offset int) {
	o.ends, o.seconds = append(o.ends, end), append(o.seconds, int64(offset))
}

func (o *offsets) finish(lastOffset int) {
	o.add(math.MaxInt64, lastOffset)
	stretch := uint16(0)
	for start := int64(firstChange); start < cycleStart+cycleSeconds; start += 1 << bucketBits {
		for o.ends[stretch] <= start {
			stretch++
		}
		o.buckets = append(o.buckets, stretch)
	}
}

func (o *offsets) at(t int64) int64 {
	switch {
	case t < earliestShifted || t >= latestShifted:
		return 0
	case t < firstChange:
		return o.seconds[0]
	case t >= cycleStart+cycleSeconds:
		t = cycleStart + (t-cycleStart)%cycleSeconds
	}
	stretch := o.buckets[(t-firstChange)>>bucketBits]
	for o.ends[stretch] <= t {
		stretch++
	}
	return o.seconds[stretch]
}

// shift moves times between UTC and a zone's clock. The zero value leaves them as they are.
type shift struct {
	offsets *offsets
	sign    int64
}

// shift returns the way from times that are zoned or not to others.
func (z *Zone) shift(fromZoned, toZoned bool) shift {
	switch {
	case z.isUTC() || fromZoned == toZoned:
		return shift{}
	case fromZoned:
		return shift{&z.shifts().byUTC, 1}
	}
	return shift{&z.shifts().byLocal, -1}
}

func (s shift) isNone() bool { return s.offsets == nil }

func (s shift) instant(at instant) instant {
	if s.isNone() {
		return at
	}
	return newInstant(at.days, at.nanos+s.sign*s.offsets.at(at.days*secondsPerDay+at.nanos/nanosPerSecond)*nanosPerSecond)
}

func (s shift) one(micros int64) int64 {
	if s.isNone() {
		return micros
	}
	return micros + s.sign*s.offsets.at(FloorDiv(micros, 1e6))*1e6
}

// micros converts every value. out may be in.
func (s shift) micros(out, in []int64) {
	if s.isNone() {
		copy(out, in)
		return
	}
	perSecond := s.sign * 1e6
	for i, t := range in {
		out[i] = t + s.offsets.at(FloorDiv(t, 1e6))*perSecond
	}
}

// kernel converts by way of microseconds, where that loses nothing which the type keeps.
func (s shift) kernel(from, to formats.Type, floor bool) castKernel {
	const micro = int64(time.Microsecond)
	toDays := to.Kind == formats.Date && floor
	if !toDays && tick(to) != micro || tick(from) < micro && !floor {
		return nil
	}
	toMicros := floorKernel(micro)
	if tick(from) >= micro {
		toMicros = multiplyKernel(tick(from)/micro, math.MinInt64, math.MaxInt64)
	}
	return func(out, in []int64) int {
		out = out[:toMicros(out, in)]
		s.micros(out, out)
		if toDays {
			microsToDays(out, out)
		}
		return len(out)
	}
}
