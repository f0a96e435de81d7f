#include "go_asm.h"
#include "textflag.h"

// AHEAD is how many keys early the memory for one is asked for.
#define AHEAD 32

// HOME gives the slot at which the search for a hash starts.
#define HOME(index, slot) \
	MOVL  4(SI)(index*8), slot; \
	IMULQ R12, slot;            \
	SHRQ  $32, slot

// func findCandidatesAVX2(rows []int32, hashes []uint64, slots []uint32, rowMask uint32, next stride)
// It looks at four slots at once, which nearly always ends a search, so few branches depend on a collision.
TEXT ·findCandidatesAVX2(SB), NOSPLIT, $0-120
	MOVQ         rows_base+0(FP), DI
	MOVQ         hashes_base+24(FP), SI
	MOVQ         hashes_len+32(FP), CX
	MOVQ         slots_base+48(FP), BX
	MOVQ         slots_len+56(FP), R12
	LEAQ         -4(R12), R13
	MOVL         rowMask+72(FP), R11
	VMOVD        R11, X15
	VPBROADCASTD X15, X15
	VPXOR        X14, X14, X14
	MOVQ         next_memory_base+80(FP), R14
	MOVQ         next_size+104(FP), R15
	SUBQ         R15, R14 // since a word holds its row plus one
	XORL         DX, DX   // the next hash to prefetch for
	XORL         AX, AX
	JMP          more

ahead:
	HOME(DX, R8)
	PREFETCHT0 (BX)(R8*4)
	PREFETCHT0 12(BX)(R8*4)
	INCQ       DX
	LEAQ       AHEAD(AX), R8
	CMPQ       DX, R8
	JLT        more

key:
	HOME(AX, R8)
	CMPQ         R8, R13
	JGT          single
	VPBROADCASTD (SI)(AX*8), X1
	VMOVDQU      (BX)(R8*4), X0
	VPXOR        X0, X1, X1
	VPANDN       X1, X15, X1
	VPMINUD      X0, X1, X1
	VPCMPEQD     X14, X1, X1
	VMOVMSKPS    X1, R9
	TZCNTL       R9, R9
	JCS          single
	ADDQ         R9, R8

found:
	MOVL       (BX)(R8*4), R9
	ANDL       R11, R9
	MOVQ       R9, R10
	IMULQ      R15, R10
	PREFETCHT0 (R14)(R10*1)
	ADDQ       next_reach+112(FP), R10
	PREFETCHT0 (R14)(R10*1)
	CMPQ       (SI)(AX*8), $0
	MOVL       $-1, R10
	CMOVLEQ    R10, R9
	DECL       R9 // which gives NotFound for an empty word, and Blank
	MOVL       R9, (DI)(AX*4)
	INCQ       AX

more:
	CMPQ DX, CX
	JLT  ahead
	CMPQ AX, CX
	JLT  key
	RET

single:
	MOVL  (BX)(R8*4), R9
	TESTL R9, R9
	JEQ   found
	XORL  (SI)(AX*8), R9
	ANDNL R9, R11, R9
	JEQ   found
	INCQ  R8
	CMPQ  R8, R12
	JLT   single
	XORL  R8, R8
	JMP   single

// func doubtTextsAVX2(doubts []bool, rows []int32, ours []byte, spans []formats.Span, width int, theirs []byte, given []formats.Span)
// It compares 16 bytes at a time, so it also doubts a text too near the end of its memory.
TEXT ·doubtTextsAVX2(SB), NOSPLIT, $0-152
	MOVQ rows_base+24(FP), R13
	MOVQ ours_base+48(FP), SI
	MOVQ spans_base+72(FP), R14
	MOVQ width+96(FP), R15
	MOVQ theirs_base+104(FP), DI
	MOVQ given_base+128(FP), BX
	MOVQ ours_cap+64(FP), R11
	SUBQ $16, R11
	MOVQ theirs_cap+120(FP), R12
	SUBQ $16, R12
	XORL AX, AX

	// Texts of one width were asked for along with their slots, and the others' spans were.
	TESTQ R15, R15
	JNE   more
	XORL  CX, CX
	JMP   moreAhead

ahead:
	MOVL       (R13)(CX*4), R8
	TESTL      R8, R8
	CMOVLLT    AX, R8
	MOVL       (R14)(R8*8), R9
	MOVL       4(R14)(R8*8), R10
	PREFETCHT0 (SI)(R9*1)
	PREFETCHT0 4(SI)(R10*1)
	INCQ       CX

moreAhead:
	CMPQ CX, rows_len+32(FP)
	JLT  ahead
	JMP  more

text:
	// A negative row compares the first text, and DX hides the outcome.
	MOVLQSX (R13)(AX*4), R8
	MOVQ    R8, DX
	SARQ    $63, DX
	ANDNQ   R8, DX, R8
	TESTQ   R15, R15
	JEQ     spanned
	IMULQ   R15, R8
	LEAQ    (R8)(R15*1), CX
	JMP     bounds

spanned:
	MOVL 4(R14)(R8*8), CX
	MOVL (R14)(R8*8), R8

bounds:
	MOVL  (BX)(AX*8), R9
	MOVL  4(BX)(AX*8), R10
	CMPQ  CX, R11
	JGT   doubt
	CMPQ  R10, R12
	JGT   doubt
	SUBL  R8, CX
	SUBL  R9, R10
	CMPL  CX, $16
	JHI   long
	XORL  CX, R10

last:
	VMOVDQU   (SI)(R8*1), X0
	VPCMPEQB  (DI)(R9*1), X0, X0
	VPMOVMSKB X0, R8
	NOTL      R8
	BZHIL     CX, R8, R8
	ORL       R10, R8
	ANDNL     R8, DX, R8

mark:
	SETNE R8
	MOVQ  doubts_base+0(FP), R9
	ORB   R8, (R9)(AX*1)
	INCQ  AX

more:
	CMPQ AX, rows_len+32(FP)
	JLT  text
	RET

long:
	XORL CX, R10
	JNE  doubt

vector:
	VMOVDQU (SI)(R8*1), X0
	VPXOR   (DI)(R9*1), X0, X0
	VPTEST  X0, X0
	JNE     doubt
	ADDQ    $16, R8
	ADDQ    $16, R9
	SUBL    $16, CX
	CMPL    CX, $16
	JHI     vector
	JMP     last

doubt:
	INCL DX // which gives zero for a negative row
	JMP  mark

// func hashCleanTextsAVX2(hashes []uint64, data []byte, spans []formats.Span, mask uint64, masks *formats.TextMasks) int
TEXT ·hashCleanTextsAVX2(SB), NOSPLIT, $0-96
	MOVQ         hashes_base+0(FP), DI
	MOVQ         data_base+24(FP), SI
	MOVQ         data_len+32(FP), R13
	SUBQ         $16, R13
	MOVQ         spans_base+48(FP), BX
	MOVQ         spans_len+56(FP), CX
	VPBROADCASTQ mask+72(FP), X1
	MOVQ         masks+80(FP), R12
	MOVQ         $const_seed0, R14
	MOVQ         $const_seed1, R15
	XORL         AX, AX
	JMP          more

next:
	MOVL      (BX)(AX*8), R8
	MOVL      4(BX)(AX*8), R9
	MOVL      R9, R10
	SUBL      R8, R10
	JEQ       done
	CMPL      R10, $16
	JHI       done
	CMPQ      R8, R13
	JGT       done
	ADDL      R10, R10
	PREFETCHT0 2048(SI)(R8*1)
	PREFETCHT0 2048(BX)(AX*8)
	VMOVDQU   (SI)(R8*1), X0
	VPAND     (R12)(R10*8), X0, X0
	VPMOVMSKB X0, DX
	TESTL     DX, DX
	JNE       done
	CMPB      (SI)(R8*1), $0x20
	JLS       done
	CMPB      -1(SI)(R9*1), $0x22
	JLS       done

	// It follows hashWords.
	VPOR    X1, X0, X0
	VMOVQ   X0, DX
	VPEXTRQ $1, X0, R8
	SHLQ    $56, R10
	XORQ    R14, DX
	XORQ    R15, R10
	XORQ    R10, R8
	MULXQ   R8, R8, R9
	XORQ    R9, R8
	ORQ     $1, R8
	MOVQ    R8, (DI)(AX*8)
	INCQ    AX

more:
	CMPQ AX, CX
	JLT  next

done:
	MOVQ AX, ret+88(FP)
	RET
