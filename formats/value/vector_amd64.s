#include "go_asm.h"
#include "textflag.h"

// START loads the arguments that both kernels have. AX counts the values up to CX, Y9 is the length of the data, and Y8 is zero.
#define START \
	MOVQ         out_base+0(FP), DI;    \
	MOVQ         data_base+24(FP), SI;  \
	VPBROADCASTQ data_len+32(FP), Y9;   \
	MOVQ         spans_base+48(FP), BX; \
	MOVQ         spans_len+56(FP), CX;  \
	ANDQ         $-4, CX;               \
	VPXOR        Y8, Y8, Y8;            \
	XORL         AX, AX

// LOAD puts 16 bytes of the first and third value in Y0, and of the second and fourth in Y1.
// They start at an offset from one of a span's two bounds.
#define LOAD(bound, offset) \
	MOVL        (bound+0)(BX)(AX*8), R8;       \
	MOVL        (bound+8)(BX)(AX*8), R9;       \
	MOVL        (bound+16)(BX)(AX*8), R10;     \
	MOVL        (bound+24)(BX)(AX*8), R11;     \
	VMOVDQU     offset(SI)(R8*1), X0;          \
	VMOVDQU     offset(SI)(R9*1), X1;          \
	VINSERTI128 $1, offset(SI)(R10*1), Y0, Y0; \
	VINSERTI128 $1, offset(SI)(R11*1), Y1, Y1

// DIGITS turns two numbers into groups of four digits, and sets all bits of minus for a negative one.
// It picks their lengths from Y2, and adds to Y7 what is wrong with them.
#define DIGITS(text, pick, minus) \
	VPSHUFB    pick, Y2, Y3;                             \
	VMOVDQU    vectorConstants_sixteens(DX), Y4;         \
	VPSUBB     Y3, Y4, Y4;                               \
	VPSHUFB    Y4, text, minus;                          \
	VPCMPEQB   vectorConstants_minuses(DX), minus, minus; \
	VPADDB     minus, Y3, Y3;                            \
	VPSUBB     minus, Y4, Y4;                            \
	VPSHUFB    Y4, text, Y4;                             \
	VPCMPEQB   vectorConstants_zeroChars(DX), Y4, Y4;    \
	VPSUBB     Y12, Y3, Y10;                             \
	VPOR       Y4, Y11, Y4;                              \
	VPAND      Y10, Y4, Y4;                              \
	VPOR       Y4, Y7, Y7;                               \
	VPCMPGTB   vectorConstants_distances(DX), Y3, Y3;    \
	VPXOR      Y15, text, text;                          \
	VPAND      Y3, text, text;                           \
	VPSUBUSB   Y14, text, Y3;                            \
	VPOR       Y3, Y7, Y7;                               \
	VPSHUFB    Y13, text, text;                          \
	VPMADDUBSW vectorConstants_tens(DX), text, text;     \
	VPMADDWD   vectorConstants_hundreds(DX), text, text

// func readNumbers(out []int64, data []byte, spans []formats.Span, form *numberForm, c *vectorConstants) int
// A number may be longer than the shortest only if it starts with no zero, and never shorter: Y11 keeps the sign of that difference.
TEXT ·readNumbers(SB), NOSPLIT, $0-96
	START
	MOVQ           form+72(FP), R12
	MOVQ           c+80(FP), DX
	VBROADCASTI128 numberForm_pattern(R12), Y15
	VBROADCASTI128 numberForm_limit(R12), Y14
	VBROADCASTI128 numberForm_closeGap(R12), Y13
	VPBROADCASTB   numberForm_shortest(R12), Y12
	VMOVDQU        vectorConstants_sixteens(DX), Y11
	VPSLLW         $3, Y11, Y11
	JMP            more

group:
	VMOVDQU  (BX)(AX*8), Y0
	VPSRLQ   $32, Y0, Y1 // the ends
	VPSUBD   Y0, Y1, Y2
	VPBLENDD $0xaa, Y8, Y2, Y2 // the lengths
	VMOVDQU  vectorConstants_sixteenWords(DX), Y3
	VPCMPGTQ Y3, Y2, Y7
	VPCMPGTQ Y1, Y3, Y3
	VPCMPGTQ Y9, Y1, Y1
	VPOR     Y1, Y3, Y3
	VPTEST   Y3, Y3
	JNZ      done

	LOAD(4, -16)
	DIGITS(Y0, Y8, Y5)
	DIGITS(Y1, vectorConstants_secondLength(DX), Y6)
	VPACKUSDW Y1, Y0, Y0
	VPMADDWD  vectorConstants_myriads(DX), Y0, Y0
	VPSRLQ    $32, Y0, Y1
	VPMULUDQ  vectorConstants_eightDigits(DX), Y0, Y0
	VPADDQ    Y1, Y0, Y0
	VPBLENDD  $0xcc, Y6, Y5, Y5
	VPXOR     Y5, Y0, Y0
	VPSUBQ    Y5, Y0, Y0

	VPBROADCASTQ numberForm_least(R12), Y1
	VPBROADCASTQ numberForm_most(R12), Y2
	VPCMPGTQ     Y0, Y1, Y1
	VPCMPGTQ     Y2, Y0, Y2
	VPOR         Y1, Y2, Y2
	VPOR         Y2, Y7, Y7
	VPTEST       Y7, Y7
	JNZ          done
	VMOVDQU      Y0, (DI)(AX*8)
	ADDQ         $4, AX

more:
	CMPQ AX, CX
	JB   group

done:
	MOVQ AX, ret+88(FP)
	VZEROUPPER
	RET

// func readDates(out []int64, data []byte, spans []formats.Span, c *vectorConstants) int
// It follows isoDays and daysSinceEpoch.
TEXT ·readDates(SB), NOSPLIT, $0-88
	START
	MOVQ    c+72(FP), DX
	VPSUBQ  vectorConstants_sixteenWords(DX), Y9, Y9
	VMOVDQU vectorConstants_three(DX), Y12
	VMOVDQU vectorConstants_monthLengths(DX), Y13
	VMOVDQU vectorConstants_sinceMarchLow(DX), Y14
	VMOVDQU vectorConstants_sinceMarchHigh(DX), Y15
	JMP     more

group:
	VMOVDQU  (BX)(AX*8), Y0
	VPSRLQ   $32, Y0, Y1
	VPBLENDD $0xaa, Y8, Y0, Y0 // the starts
	VPSUBQ   Y0, Y1, Y1
	VPXOR    vectorConstants_dateLength(DX), Y1, Y1
	VPCMPGTQ Y9, Y0, Y0
	VPOR     Y0, Y1, Y1
	VPTEST   Y1, Y1
	JNZ      done

	LOAD(0, 0)
	VPUNPCKHQDQ Y1, Y0, Y2
	VPUNPCKLQDQ Y1, Y0, Y0
	VPXOR       vectorConstants_datePattern(DX), Y0, Y0
	VPXOR       vectorConstants_zeroChars(DX), Y2, Y2
	VPSLLQ      $48, Y2, Y2
	VPSUBUSB    vectorConstants_dateLimit(DX), Y0, Y7
	VPSUBUSB    vectorConstants_nines(DX), Y2, Y3
	VPOR        Y3, Y7, Y7
	VPSHUFB     vectorConstants_dateDigits(DX), Y0, Y0
	VPOR        Y2, Y0, Y0
	VPMADDUBSW  vectorConstants_tens(DX), Y0, Y0
	VPSRLQ      $48, Y0, Y2 // the days
	VPSLLQ      $16, Y0, Y1
	VPSRLQ      $48, Y1, Y1 // the months
	VPMADDWD    vectorConstants_hundreds(DX), Y0, Y0
	VPBLENDD    $0xaa, Y8, Y0, Y0 // the years

	VPCMPGTQ vectorConstants_twelve(DX), Y1, Y3
	VPSHUFB  Y1, Y13, Y4
	VPCMPGTQ Y4, Y2, Y4
	VPOR     Y3, Y4, Y4
	VPMINUD  Y0, Y2, Y3
	VPCMPEQQ Y8, Y3, Y3
	VPOR     Y3, Y4, Y4
	VPOR     Y4, Y7, Y7
	VPTEST   Y7, Y7
	JNZ      done

	VPCMPGTQ Y1, Y12, Y3
	VPADDQ   Y3, Y0, Y0 // the years that start in March
	VPSHUFB  Y1, Y14, Y3
	VPSHUFB  Y1, Y15, Y4
	VPSLLQ   $8, Y4, Y4
	VPADDQ   Y3, Y2, Y2
	VPADDQ   Y4, Y2, Y2
	VPMULUDQ vectorConstants_perCentury(DX), Y0, Y3
	VPMULUDQ vectorConstants_fourYears(DX), Y0, Y0
	VPSRLQ   $2, Y0, Y0
	VPADDQ   Y0, Y2, Y2
	VPSRLQ   $19, Y3, Y3 // the centuries
	VPSUBQ   Y3, Y2, Y2
	VPSRLQ   $2, Y3, Y3
	VPADDQ   Y3, Y2, Y2
	VPSUBQ   vectorConstants_epoch(DX), Y2, Y2
	VMOVDQU  Y2, (DI)(AX*8)
	ADDQ     $4, AX

more:
	CMPQ AX, CX
	JB   group

done:
	MOVQ AX, ret+80(FP)
	VZEROUPPER
	RET
