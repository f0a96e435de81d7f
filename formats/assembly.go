package formats

import (
	"runtime"

	"github.com/klauspost/cpuid/v2"
)

// UseAssembly says that the processor can run the kernels that are written in assembly. Each has a
// plain twin in Go with the same results. Tests turn it off to compare the two.
var UseAssembly = runtime.GOARCH == "amd64" &&
	cpuid.CPU.Supports(cpuid.AVX2, cpuid.BMI1, cpuid.BMI2, cpuid.CLMUL, cpuid.LZCNT, cpuid.POPCNT, cpuid.SSE42)
