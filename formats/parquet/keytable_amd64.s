#include "go_asm.h"
#include "textflag.h"

// func internKeys(t *keyTable, codes []int32, keys []key, firstRow int) bool
// It follows find.
TEXT ·internKeys(SB), NOSPLIT, $0-65
	MOVQ   t+0(FP), R15
	MOVQ   codes_base+8(FP), DI
	MOVQ   keys_base+32(FP), SI
	MOVQ   keyTable_slots(R15), BX
	MOVQ   keyTable_slots+8(R15), R12
	DECQ   R12
	LZCNTQ R12, R13
	MOVQ   keyTable_keys(R15), R11
	SUBQ   $key__size, R11 // since a slot holds its code plus one
	MOVQ   $0x9E3779B97F4A7C15, R14
	XORL   AX, AX
	JMP    more

next:
	MOVQ  (SI), R8
	MOVQ  8(SI), R9
	MOVQ  R9, R10
	IMULQ R14, R10
	RORXQ $32, R10, R10
	XORQ  R8, R10
	IMULQ R14, R10
	SHRXQ R13, R10, R10
	MOVL  $const_longestProbe, CX

probe:
	MOVL  (BX)(R10*4), DX
	ADDL  DX, DX
	JEQ   add
	CMPQ  R8, (R11)(DX*8)
	JNE   collision
	CMPQ  R9, 8(R11)(DX*8)
	JNE   collision
	SHRL  $1, DX
	DECL  DX

found:
	MOVL DX, (DI)(AX*4)
	ADDQ $key__size, SI
	INCQ AX

more:
	CMPQ AX, keys_len+40(FP)
	JLT  next
	MOVB $1, ret+64(FP)
	RET

collision:
	INCQ R10
	ANDQ R12, R10
	DECL CX
	JNE  probe
	MOVB $0, ret+64(FP)
	RET

add:
	MOVQ keyTable_keys+8(R15), DX
	LEAQ 1(DX), CX
	MOVL CX, (BX)(R10*4)
	MOVQ CX, keyTable_keys+8(R15)
	MOVQ CX, keyTable_firstRows+8(R15)
	ADDQ CX, CX
	MOVQ R8, (R11)(CX*8)
	MOVQ R9, 8(R11)(CX*8)
	MOVQ keyTable_firstRows(R15), CX
	MOVQ firstRow+56(FP), R8
	ADDQ AX, R8
	MOVL R8, (CX)(DX*4)
	JMP  found

// func inlineKeysAVX2(keys []key, data []byte, spans []formats.Span, masks *formats.TextMasks) int
TEXT ·inlineKeysAVX2(SB), NOSPLIT, $0-88
	MOVQ keys_base+0(FP), DI
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), R13
	SUBQ $16, R13
	MOVQ spans_base+48(FP), BX
	MOVQ spans_len+56(FP), CX
	MOVQ masks+72(FP), R12
	XORL AX, AX
	JMP  more

next:
	MOVL    (BX)(AX*8), R8
	MOVL    4(BX)(AX*8), R9
	SUBL    R8, R9
	CMPL    R9, $const_inlineBytes
	JHI     done
	CMPQ    R8, R13
	JGT     done
	LEAL    (R9)(R9*1), R10
	PREFETCHT0 2048(SI)(R8*1)
	PREFETCHT0 2048(BX)(AX*8)
	VMOVDQU (SI)(R8*1), X0
	VPAND   (R12)(R10*8), X0, X0
	VMOVDQU X0, (DI)
	MOVB    R9, 15(DI)
	ADDQ    $key__size, DI
	INCQ    AX

more:
	CMPQ AX, CX
	JLT  next

done:
	MOVQ AX, ret+80(FP)
	RET
