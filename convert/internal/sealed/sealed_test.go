package sealed_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/factkey/factkey/convert/internal/load"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/sealed"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
)

var (
	awkwardTexts = []string{"", "a", `"`, `\`, `\u0041`, "\x00", "\n\t", "<&>", "\u2028", "é", "😀", "\xe9", "\xed\xa0\x80", "\uFFFD", "null", strings.Repeat("long ", 20)}
	awkwardInts  = []int64{0, 1, -1, 1<<53 + 1, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64, 999999999999999999}
	someTypes    = []formats.Type{formats.Of(formats.String), {Kind: formats.Decimal, Precision: 18, Scale: 2}, {Kind: formats.Opaque, Native: `list<"é\">`}}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// fill gives awkward values to most of what JSON stores of v.
func fill(r *rand.Rand, v reflect.Value) {
	if r.IntN(8) == 0 {
		return
	}
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(r.Int64N(1<<33), r.Int64N(1e9)).UTC()))
	case v.Type() == reflect.TypeFor[formats.Type]():
		v.Set(reflect.ValueOf(pick(r, someTypes)))
	case v.CanInt():
		v.SetInt(pick(r, awkwardInts))
	case v.CanUint():
		v.SetUint(uint64(pick(r, awkwardInts)))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(pick(r, awkwardTexts) + pick(r, awkwardTexts))
	default:
		fillParts(r, v)
	}
}

func fillParts(r *rand.Rand, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(r, v.Elem())
	case reflect.Slice:
		n := r.IntN(4)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(r, v.Index(i))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range r.IntN(4) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fill(r, key)
			fill(r, value)
			v.SetMapIndex(key, value)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				fill(r, value)
			}
		}
	}
}

func decodesAsTheStandardLibrary[T any](t *testing.T) {
	// Earlier values are compared again at the end, since the decoder reuses its memory.
	var gots, wants []*T
	for seed := range uint64(300) {
		stored, got, want := new(T), new(T), new(T)
		fill(rand.New(rand.NewPCG(seed, 0)), reflect.ValueOf(stored).Elem())
		marshal := sealed.Marshal[T]
		if seed%2 == 0 {
			marshal = sealed.MarshalIndent[T]
		}
		data, err := marshal(stored)
		if err := errors.Join(err, json.Unmarshal(data, want), sealed.Unmarshal(data, got)); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		clear(data)
		gots, wants = append(gots, got), append(wants, want)
	}
	for seed := range gots {
		if !reflect.DeepEqual(gots[seed], wants[seed]) {
			t.Fatalf("seed %d:\n got %+v\nwant %+v", seed, gots[seed], wants[seed])
		}
	}
}

func TestDecodesAsTheStandardLibrary(t *testing.T) {
	t.Run("record", decodesAsTheStandardLibrary[txlog.Record])
	t.Run("state", decodesAsTheStandardLibrary[txlog.State])
	t.Run("plan", decodesAsTheStandardLibrary[plan.Batch])
	t.Run("scan", decodesAsTheStandardLibrary[load.Scanned])
	t.Run("issued keys", decodesAsTheStandardLibrary[load.Issued])
}

func TestDamageIsRefusedBeforeDecoding(t *testing.T) {
	data, err := sealed.MarshalIndent(&txlog.Header{Batch: 7, Kind: txlog.KindLoad})
	if err != nil {
		t.Fatal(err)
	}
	for at := range data {
		flipped := slices.Clone(data)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{flipped, data[:at], data[at+1:]} {
			var header txlog.Header
			if err := sealed.Unmarshal(damaged, &header); !errors.Is(err, sealed.ErrDamaged) || header.Batch != 0 {
				t.Fatalf("%q gave %+v, %v", damaged, header, err)
			}
		}
	}
}
