package parquet

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"

	"github.com/factkey/factkey/formats"
)

func TestValueEncodersWriteStrictSnappy(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for trial := range 200 {
		withLengths, body := trial%2 == 0, []byte("levels")
		shortest, spread := random.IntN(14), []int{1, 3, 80}[random.IntN(3)]
		for range random.IntN(12_000) {
			if !withLengths {
				body = binary.LittleEndian.AppendUint64(body, uint64(int64(random.Uint64())>>(trial%64)))
				continue
			}
			n := shortest + random.IntN(spread)
			body = binary.LittleEndian.AppendUint32(body, uint32(n))
			for range n {
				body = append(body, byte(random.IntN(1+trial%9)))
			}
		}
		s := valueSnappy{chosen: true, keyBytes: 1 + random.IntN(7)}
		compressed := s.compress(nil, body, 6, withLengths)
		if got, err := snappy.DecodeStrict(nil, compressed); err != nil || !bytes.Equal(got, body) {
			t.Fatalf("trial %d: the bytes changed (%v)", trial, err)
		}
		hadKernels := formats.UseAssembly
		formats.UseAssembly = false
		plain := s.compress(nil, body, 6, withLengths)
		formats.UseAssembly = hadKernels
		if !bytes.Equal(plain, compressed) {
			t.Fatalf("trial %d: the assembly and its plain twin differ", trial)
		}
	}
}
