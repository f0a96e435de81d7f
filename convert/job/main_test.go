package job_test

import (
	"flag"
	"log"
	"testing"
)

// TestMain gives the random tests the same cases on every run. -rapid.seed=0 draws new ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
