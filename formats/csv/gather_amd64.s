#include "go_asm.h"
#include "textflag.h"

// START loads the fields into SI, BX and R12, with AX counting their rows up to CX.
// Added to the separators around a field, Y15 gives its span.
#define START \
	MOVQ         f+0(FP), DX;              \
	MOVQ         spans_base+8(FP), DI;     \
	MOVQ         fieldsOf_text(DX), R12;   \
	MOVQ         fieldsOf_ends(DX), SI;    \
	MOVQ         fieldsOf_rows(DX), BX;    \
	MOVQ         fieldsOf_rows+8(DX), CX;  \
	ANDQ         $-8, CX;                  \
	MOVL         fieldsOf_trim(DX), AX;    \
	NEGL         AX;                       \
	SHLQ         $32, AX;                  \
	INCQ         AX;                       \
	VMOVQ        AX, X15;                  \
	VPBROADCASTQ X15, Y15;                 \
	XORL         AX, AX

// SPANS gives the spans of four rows as they are written.
#define SPANS(offset, x, y) \
	MOVL        (offset+0)(BX)(AX*4), R8;   \
	MOVL        (offset+4)(BX)(AX*4), R9;   \
	MOVL        (offset+8)(BX)(AX*4), R10;  \
	MOVL        (offset+12)(BX)(AX*4), R11; \
	VMOVQ       (SI)(R8*4), x;              \
	VMOVHPS     (SI)(R9*4), x, x;           \
	VMOVQ       (SI)(R10*4), X2;            \
	VMOVHPS     (SI)(R11*4), X2, X2;        \
	VINSERTI128 $1, X2, y, y;               \
	VPADDD      Y15, y, y

// func gatherAsWrittenAVX2(f *fieldsOf, spans []formats.Span) int
TEXT ·gatherAsWrittenAVX2(SB), NOSPLIT, $0-40
	START
	JMP more

next:
	SPANS(0, X0, Y0)
	SPANS(16, X1, Y1)
	VMOVDQU Y0, (DI)(AX*8)
	VMOVDQU Y1, 32(DI)(AX*8)
	ADDQ    $8, AX

more:
	CMPQ AX, CX
	JLT  next
	MOVQ AX, ret+32(FP)
	VZEROUPPER
	RET

#define SPLAT(value, x, y) \
	MOVL         $value, R8; \
	VMOVD        R8, x;      \
	VPBROADCASTD x, y

// HEAD puts the first four bytes of a stored span in a lane of x.
#define HEAD(row, lane, x) \
	MOVL    (8*row)(DI)(AX*8), R8; \
	VPINSRD $lane, (R12)(R8*1), x, x

// func markTextAVX2(f *fieldsOf, spans []formats.Span, nulls []bool) int
// It takes spans as they are written. The lanes hold the rows in the order 0, 1, 4, 5 and 2, 3, 6, 7, which is that of the shuffles.
TEXT ·markTextAVX2(SB), NOSPLIT, $0-64
	START
	MOVQ nulls_base+32(FP), R13
	SPLAT(0x4c4c554e, X14, Y14) // NULL
	SPLAT(0x4e5c0000, X13, Y13) // \N
	SPLAT(0x22000000, X12, Y12) // a quote
	SPLAT(1, X11, Y11)
	SPLAT(2, X10, Y10)
	SPLAT(4, X9, Y9)
	VPXOR Y8, Y8, Y8
	JMP   more

next:
	VPXOR       X2, X2, X2
	VPXOR       X3, X3, X3
	HEAD(0, 0, X2)
	HEAD(1, 1, X2)
	HEAD(4, 2, X2)
	HEAD(5, 3, X2)
	HEAD(2, 0, X3)
	HEAD(3, 1, X3)
	HEAD(6, 2, X3)
	HEAD(7, 3, X3)
	VINSERTI128 $1, X3, Y2, Y2
	VMOVDQU     (DI)(AX*8), Y3
	VSHUFPS     $0x88, 32(DI)(AX*8), Y3, Y0 // the starts
	VSHUFPS     $0xdd, 32(DI)(AX*8), Y3, Y1 // the ends
	VPSUBD      Y0, Y1, Y3

	// Y4 becomes the NULLs, and Y5 the fields that are left empty.
	VPCMPEQD Y14, Y2, Y4
	VPCMPEQD Y9, Y3, Y5
	VPAND    Y5, Y4, Y4
	VPSLLD   $16, Y2, Y6
	VPCMPEQD Y13, Y6, Y6
	VPCMPEQD Y10, Y3, Y5
	VPAND    Y5, Y6, Y6
	VPOR     Y6, Y4, Y4
	VPSLLD   $24, Y2, Y2
	VPCMPEQD Y8, Y2, Y6
	VPCMPEQD Y11, Y3, Y5
	VPAND    Y6, Y5, Y5
	VPOR     Y4, Y5, Y5
	VPCMPEQD Y8, Y3, Y3
	VPOR     Y3, Y4, Y4

	VPCMPEQD   Y12, Y2, Y2
	VPSUBD     Y2, Y0, Y0
	VPADDD     Y2, Y1, Y1
	VBLENDVPS  Y5, Y0, Y1, Y1
	VPUNPCKLDQ Y1, Y0, Y2
	VPUNPCKHDQ Y1, Y0, Y3
	VMOVDQU    Y2, (DI)(AX*8)
	VMOVDQU    Y3, 32(DI)(AX*8)

	VPAND        Y11, Y4, Y4
	VPERMQ       $0xd8, Y4, Y4
	VEXTRACTI128 $1, Y4, X5
	VPACKUSDW    X5, X4, X4
	VPACKUSWB    X4, X4, X4
	VMOVQ        X4, (R13)(AX*1)
	ADDQ         $8, AX

more:
	CMPQ AX, CX
	JLT  next
	MOVQ AX, ret+56(FP)
	VZEROUPPER
	RET
