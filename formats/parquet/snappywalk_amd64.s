#include "go_asm.h"
#include "textflag.h"

// Each byte's place among 16, plus 0x70. A place beyond them then has its high bit set, and VPSHUFB finds zero there.
DATA places<>+0(SB)/8, $0x7776757473727170
DATA places<>+8(SB)/8, $0x7f7e7d7c7b7a7978
GLOBL places<>(SB), RODATA|NOPTR, $16

#define SPREAD(byte, x, y) \
	MOVL         $byte, AX \
	VMOVD        AX, x     \
	VPBROADCASTB x, y

// DOUBLE adds to each leap the one that follows it: the ends are in Y0, the lengths in Y1, and the reaches in Y2.
#define DOUBLE \
	VPSHUFB  Y0, Y1, Y4 \
	VPSHUFB  Y0, Y2, Y5 \
	VPSHUFB  Y0, Y0, Y3 \
	VPADDUSB Y4, Y1, Y1 \
	VPMAXUB  Y5, Y2, Y2 \
	VPMAXUB  Y3, Y0, Y0

// func measureLeaps(leaps *snappyLeaps, src []byte)
// It follows snappyElement.
TEXT ·measureLeaps(SB), NOSPLIT, $0-32
	MOVQ           leaps+0(FP), DI
	MOVQ           src_base+8(FP), SI
	VBROADCASTI128 places<>(SB), Y14
	SPREAD(1, X13, Y13)
	SPREAD(3, X12, Y12)
	SPREAD(7, X11, Y11)
	SPREAD(59, X10, Y10)
	SPREAD(63, X9, Y9)
	VPXOR          Y15, Y15, Y15
	XORL           AX, AX

next:
	// Y3 is the kind and Y4 the rest of the tag. Y5 marks a literal, and Y6 a copy with one byte of offset.
	VMOVDQU  (SI)(AX*1), Y0
	VPAND    Y12, Y0, Y3
	VPSRLW   $2, Y0, Y4
	VPAND    Y9, Y4, Y4
	VPCMPEQB Y15, Y3, Y5
	VPCMPEQB Y13, Y3, Y6

	VPSRLW    $5, Y0, Y2
	VPAND     Y11, Y2, Y2
	VMOVDQU   2(SI)(AX*1), Y7
	VPBLENDVB Y6, Y2, Y7, Y2

	// Y7 marks what a leap must not pass, and Y8 is a literal's length less one.
	VPAND    Y5, Y4, Y8
	VPOR     1(SI)(AX*1), Y2, Y7
	VPOR     Y5, Y7, Y7
	VPCMPEQB Y15, Y7, Y7
	VPCMPEQB Y12, Y3, Y0
	VPOR     Y0, Y7, Y7
	VPCMPGTB Y10, Y8, Y0
	VPOR     Y0, Y7, Y7
	VPANDN   Y2, Y5, Y2

	VPAND     Y11, Y4, Y1
	VPADDB    Y12, Y1, Y1
	VPBLENDVB Y6, Y1, Y4, Y1
	VPADDB    Y13, Y1, Y1
	VPOR      Y7, Y1, Y1

	VPMAXUB Y13, Y3, Y0
	VPADDB  Y13, Y8, Y8
	VPADDB  Y14, Y0, Y0
	VPADDB  Y8, Y0, Y0

	// An element has two bytes or more, so up to eight start among 16.
	DOUBLE
	DOUBLE
	DOUBLE
	VPSUBB  Y14, Y0, Y0
	VMOVDQU Y0, snappyLeaps_size(DI)(AX*1)
	VMOVDQU Y1, snappyLeaps_length(DI)(AX*1)
	VMOVDQU Y2, snappyLeaps_reach(DI)(AX*1)
	ADDQ    $32, AX
	CMPQ    AX, $const_snappyTile
	JLT     next
	VZEROUPPER
	RET
