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

// func packEights(dst []byte, codes []int32, width uint)
// Neighbours are joined into pairs, fours and then all eight.
TEXT ·packEights(SB), NOSPLIT, $0-56
	MOVQ         dst_base+0(FP), DI
	MOVQ         codes_base+24(FP), SI
	MOVQ         codes_len+32(FP), CX
	MOVQ         width+48(FP), BX
	MOVL         $32, AX
	SUBQ         BX, AX
	VMOVQ        AX, X1
	VPBROADCASTQ X1, Y1
	LEAQ         (BX)(BX*1), R12
	LEAQ         (R12)(R12*1), R13
	MOVL         $64, R14
	SUBQ         R13, R14
	VMOVQ        R12, X2
	VPXOR        Y3, Y3, Y3

next:
	VMOVDQU      (SI), Y0
	VPBLENDD     $0x55, Y3, Y0, Y4
	VPBLENDD     $0xaa, Y3, Y0, Y0
	VPSRLVQ      Y1, Y4, Y4
	VPOR         Y4, Y0, Y0
	VPSRLDQ      $8, Y0, Y4
	VPSLLQ       X2, Y4, Y4
	VPOR         Y4, Y0, Y0
	VEXTRACTI128 $1, Y0, X4
	VMOVQ        X0, R8
	VMOVQ        X4, R9
	SHLXQ        R13, R9, R10
	SHRXQ        R14, R9, R9
	ORQ          R10, R8
	MOVQ         R8, (DI)
	MOVQ         R9, 8(DI)
	ADDQ         BX, DI
	ADDQ         $32, SI
	SUBQ         $8, CX
	JGT          next
	VZEROUPPER
	RET
