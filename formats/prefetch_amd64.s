#include "textflag.h"

// func prefetch(memory []byte, indexes []uint32, size, last int)
TEXT ·prefetch(SB), NOSPLIT, $0-64
	MOVQ memory_base+0(FP), AX
	MOVQ indexes_base+24(FP), SI
	MOVQ indexes_len+32(FP), CX
	MOVQ size+48(FP), R8
	MOVQ last+56(FP), BX
	ADDQ AX, BX

next:
	MOVL       (SI), DX
	IMULQ      R8, DX
	PREFETCHT0 (AX)(DX*1)
	PREFETCHT0 (BX)(DX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        next
	RET
