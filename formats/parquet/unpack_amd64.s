#include "go_asm.h"
#include "textflag.h"

// func unpackEights(dst []int32, src []byte, width uint, form *packedForm)
TEXT ·unpackEights(SB), NOSPLIT, $0-64
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         src_base+24(FP), SI
	MOVQ         width+48(FP), BX
	MOVQ         form+56(FP), AX
	VMOVDQU      packedForm_bytes(AX), Y1
	VMOVDQU      packedForm_shifts(AX), Y2
	VPBROADCASTD packedForm_mask(AX), Y3
	MOVQ         BX, DX
	SHRQ         $1, DX

next:
	VMOVDQU     (SI), X0
	VINSERTI128 $1, (SI)(DX*1), Y0, Y0
	VPSHUFB     Y1, Y0, Y0
	VPSRLVD     Y2, Y0, Y0
	VPAND       Y3, Y0, Y0
	VMOVDQU     Y0, (DI)
	ADDQ        BX, SI
	ADDQ        $32, DI
	SUBQ        $8, CX
	JGT         next
	VZEROUPPER
	RET
