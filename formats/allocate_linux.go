package formats

import "syscall"

// The advice only affects speed, so a refusal is of no interest.
func adviseHugePages(memory []byte) { _ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) }
