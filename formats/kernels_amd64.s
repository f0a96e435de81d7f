#include "textflag.h"

// ORDER leaves the lesser of each pair in a, and the greater in b.
#define ORDER(a, b) \
	VPCMPGTQ  b, a, Y8;     \
	VBLENDVPD Y8, b, a, Y9; \
	VBLENDVPD Y8, a, b, b;  \
	VMOVDQA   Y9, a

#define LOWER(value, low) \
	VPCMPGTQ  value, low, Y8; \
	VBLENDVPD Y8, value, low, low

#define RAISE(value, high) \
	VPCMPGTQ  high, value, Y8; \
	VBLENDVPD Y8, value, high, high

// func rangeAVX2(values []int64, bounds *[8]int64)
TEXT ·rangeAVX2(SB), NOSPLIT, $0-32
	MOVQ    values_base+0(FP), SI
	MOVQ    values_len+8(FP), CX
	VMOVDQU (SI), Y4
	VMOVDQA Y4, Y5

next:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VMOVDQU 64(SI), Y2
	VMOVDQU 96(SI), Y3
	ORDER(Y0, Y1)
	ORDER(Y2, Y3)
	LOWER(Y2, Y0)
	RAISE(Y3, Y1)
	LOWER(Y0, Y4)
	RAISE(Y1, Y5)
	ADDQ    $128, SI
	SUBQ    $16, CX
	JGT     next

	MOVQ    bounds+24(FP), DI
	VMOVDQU Y4, (DI)
	VMOVDQU Y5, 32(DI)
	VZEROUPPER
	RET

// func packShortAVX2(dst []byte, at int, src []byte, spans []Span) (done, end int)
TEXT ·packShortAVX2(SB), NOSPLIT, $0-96
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R12
	SUBQ $32, R12
	MOVQ at+24(FP), DX
	MOVQ src_base+32(FP), SI
	MOVQ src_len+40(FP), R13
	SUBQ $32, R13
	MOVQ spans_base+56(FP), BX
	MOVQ spans_len+64(FP), CX
	XORL AX, AX
	JMP  more

next:
	MOVL       (BX)(AX*8), R8
	MOVL       4(BX)(AX*8), R9
	SUBL       R8, R9
	CMPL       R9, $32
	JHI        done
	CMPQ       R8, R13
	JGT        done
	CMPQ       DX, R12
	JGT        done
	VMOVDQU    (SI)(R8*1), Y0
	VMOVDQU    Y0, (DI)(DX*1)
	PREFETCHT1 2048(DI)(DX*1) // the processor's own look-ahead stops at each page
	MOVL       DX, (BX)(AX*8)
	ADDQ       R9, DX
	MOVL       DX, 4(BX)(AX*8)
	INCQ       AX

more:
	CMPQ AX, CX
	JLT  next

done:
	MOVQ AX, done+80(FP)
	MOVQ DX, end+88(FP)
	VZEROUPPER
	RET
