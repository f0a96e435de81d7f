#include "go_asm.h"
#include "textflag.h"

// func expandUsualElements(dst, src []byte, done, at int, forms *snappyForms) (written, read int)
// It stops at a rare tag, a wrong offset, or near the end of either slice.
TEXT ·expandUsualElements(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), R14
	MOVQ dst_len+8(FP), R12
	LEAQ -80(R14)(R12*1), R12
	MOVQ done+48(FP), DI
	ADDQ R14, DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), R13
	LEAQ -72(SI)(R13*1), R13
	ADDQ at+56(FP), SI
	MOVQ forms+64(FP), R15
	CMPQ SI, R13
	JGT  done
	MOVBLZX (SI), AX

next:
	CMPQ DI, R12
	JGT  done

	// Load the next tag for both kinds of element at once, into R8. BX becomes its place.
	MOVL    AX, BX
	SHRL    $2, BX
	MOVL    AX, CX
	ANDL    $3, CX
	LEAQ    1(SI), R11
	LEAQ    2(SI), R10
	MOVBLZX (R10)(BX*1), R8
	MOVBLZX (R11)(CX*1), R9
	LEAQ    (R10)(BX*1), BX
	LEAQ    (R11)(CX*1), R10
	CMOVLNE R9, R8
	CMOVQNE R10, BX

	// R9 becomes the offset, DX the length, and R11 where the bytes come from.
	MOVWLZX 1(SI), R9
	ANDL    snappyForms_mask(R15)(AX*4), R9
	ADDL    snappyForms_high(R15)(AX*4), R9
	MOVBLZX snappyForms_length(R15)(AX*1), DX
	MOVQ    DI, R10
	SUBQ    R9, R10
	CMPQ    R10, R14
	JLT     done
	CMPQ    R9, DX
	JLT     overlap
	TESTL   CX, CX
	CMOVQNE R10, R11
	MOVOU   (R11), X0
	MOVOU   X0, (DI)
	CMPL    DX, $16
	JHI     long

copied:
	ADDQ DX, DI
	MOVQ BX, SI
	MOVL R8, AX
	CMPQ SI, R13
	JLE  next

done:
	SUBQ R14, DI
	MOVQ DI, written+72(FP)
	SUBQ src_base+24(FP), SI
	MOVQ SI, read+80(FP)
	RET

long:
	MOVOU 16(R11), X0
	MOVOU X0, 16(DI)
	MOVOU 32(R11), X0
	MOVOU X0, 32(DI)
	MOVOU 48(R11), X0
	MOVOU X0, 48(DI)
	JMP   copied

	// A copy that overlaps itself repeats its first bytes. Each step doubles their number, up to a word.
overlap:
	TESTL R9, R9
	JEQ   done
	MOVQ  DI, R11
	LEAQ  (DI)(DX*1), CX

repeat:
	MOVQ (R10), AX
	MOVQ AX, (R11)
	CMPL R9, $8
	JCC  word
	ADDQ R9, R11
	ADDL R9, R9
	JMP  rest

word:
	ADDQ $8, R10
	ADDQ $8, R11

rest:
	CMPQ R11, CX
	JLT  repeat
	JMP  copied
