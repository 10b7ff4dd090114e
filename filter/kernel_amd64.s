#include "go_asm.h"
#include "textflag.h"

// Registers of both kernels:
//
//	SI   the next hash to work on    R8   the array
//	R14  the next hash to prefetch   R9   Lines
//	R13  the end of the hashes       R10  the salt
//	DI   the next flag to write      R11  mixStep
//	BX   SplitMix64's state          CX   picks left for this hash
//	AX, DX  scratch

// SETUP takes the layer in AX and the number of hashes in R13.
#define SETUP \
	MOVQ    Layer_words(AX), R8                        \
	MOVQ    (Layer_shape+Shape_Lines)(AX), R9          \
	MOVQ    Layer_salt(AX), R10                        \
	MOVQ    $const_mixStep, R11                        \
	LEAQ    (SI)(R13*8), R13                           \
	MOVQ    SI, R14                                    \
	CMPQ    R9, $const_cachedLines                     \
	CMOVQCS R13, R14                                   \
	MOVBQZX (Layer_shape+Shape_LinesPerKey)(AX), CX    \
	MOVQ    CX, picks-8(SP)                            \
	MOVBQZX (Layer_shape+Shape_BitsPerLine)(AX), CX    \
	MOVQ    CX, bits-16(SP)                            \
	MOVQ    $const_mixFirst, CX                        \
	MOVQ    CX, first-24(SP)                           \
	MOVQ    $const_mixSecond, CX                       \
	MOVQ    CX, second-32(SP)

// START begins the picks of the hash that p points to.
#define START(p) \
	MOVQ (p), BX \
	XORQ R10, BX \
	MOVQ picks-8(SP), CX

#define XORSHIFT(n) \
	MOVQ DX, AX \
	SHRQ $n, AX \
	XORQ AX, DX

// PICK leaves SplitMix64's next output in DX, and its line's offset in AX.
#define PICK \
	ADDQ  R11, BX           \
	MOVQ  BX, DX            \
	XORSHIFT(30)            \
	IMULQ first-24(SP), DX  \
	XORSHIFT(27)            \
	IMULQ second-32(SP), DX \
	XORSHIFT(31)            \
	MULXQ R9, AX, AX        \
	SHLQ  $6, AX

// POSITIONS follows PICK, and fills each word of Y0 with the packed positions.
#define POSITIONS \
	MULXQ        R11, R12, DX \
	XORQ         R12, DX      \
	VMOVQ        DX, X0       \
	VPBROADCASTQ X0, Y0

// PREFETCH keeps R14 lookahead hashes ahead of SI, and continues at ready.
#define PREFETCH \
	CMPQ       R14, R13                      \
	JAE        ready                         \
	START(R14)                               \
fetch:                                       \
	PICK                                     \
	PREFETCHT0 (R8)(AX*1)                    \
	DECQ       CX                            \
	JNZ        fetch                         \
	ADDQ       $8, R14                       \
	LEAQ       (8*const_lookahead)(SI), AX   \
	CMPQ       R14, AX                       \
	JB         next

// Position j starts at bit j of byte j. This shuffle gives 32-bit lane j bytes
// j and j+1.
DATA spread<>+0(SB)/8, $0x8080020180800100
DATA spread<>+8(SB)/8, $0x8080040380800302
DATA spread<>+16(SB)/8, $0x8080060580800504
DATA spread<>+24(SB)/8, $0x8080808080800706
GLOBL spread<>(SB), RODATA|NOPTR, $32

DATA count<>+0(SB)/8, $0x0706050403020100
GLOBL count<>(SB), RODATA|NOPTR, $8

// func probeAVX2(l *Layer, hashes *uint64, absent *bool, n int)
TEXT ·probeAVX2(SB), NOSPLIT, $32-32
	MOVQ l+0(FP), AX
	MOVQ hashes+8(FP), SI
	MOVQ absent+16(FP), DI
	MOVQ n+24(FP), R13
	SETUP
	VMOVDQU      spread<>(SB), Y8
	VPMOVZXBD    count<>(SB), Y9
	VPBROADCASTD bits-16(SP), Y10
	VPCMPGTD     Y9, Y10, Y10
	VPSRLD       $31, Y10, Y10    // 1 in the first BitsPerLine lanes
	VPCMPEQD     Y11, Y11, Y11
	VPSRLD       $27, Y11, Y11    // 31

next:
	PREFETCH

ready:
	START(SI)
	VPXOR Y7, Y7, Y7 // the bits that are missing

line:
	PICK
	POSITIONS
	VPSHUFB   Y8, Y0, Y0
	VPSRLVD   Y9, Y0, Y0           // a position in each lane
	VPSRLD    $5, Y0, Y1
	VPERMD    (R8)(AX*1), Y1, Y2
	VPERMD    32(R8)(AX*1), Y1, Y3
	VPSLLD    $23, Y0, Y1          // bit 8 chooses the half of the line
	VBLENDVPS Y1, Y3, Y2, Y2       // the 32 bits around each position
	VPAND     Y11, Y0, Y0
	VPSLLVD   Y0, Y10, Y0
	VPANDN    Y0, Y2, Y0
	VPOR      Y0, Y7, Y7
	DECQ      CX
	JNZ       line

	VPTEST Y7, Y7
	SETNE  (DI)
	INCQ   DI
	ADDQ   $8, SI
	CMPQ   SI, R13
	JB     next
	VZEROUPPER
	RET

// Byte n is the number of set bits in n.
DATA nibbles<>+0(SB)/8, $0x0302020102010100
DATA nibbles<>+8(SB)/8, $0x0403030203020201
GLOBL nibbles<>(SB), RODATA|NOPTR, $16

// POPCOUNT replaces each byte of v by the number of its set bits.
#define POPCOUNT(v) \
	VPSRLW  $4, v, Y2   \
	VPAND   Y13, v, v   \
	VPAND   Y13, Y2, Y2 \
	VPSHUFB v, Y12, v   \
	VPSHUFB Y2, Y12, Y2 \
	VPADDB  Y2, v, v

// func setAVX2(l *Layer, hashes *uint64, fresh *bool, n int) (keys, ones uint64)
TEXT ·setAVX2(SB), NOSPLIT, $32-48
	MOVQ l+0(FP), AX
	MOVQ hashes+8(FP), SI
	MOVQ fresh+16(FP), DI
	MOVQ n+24(FP), R13
	SETUP
	VPMOVZXBQ count<>+0(SB), Y8
	VPSLLQ    $6, Y8, Y8        // the first position of words 0 to 3
	VPMOVZXBQ count<>+4(SB), Y9
	VPSLLQ    $6, Y9, Y9        // and of words 4 to 7
	VPCMPEQD  Y11, Y11, Y11
	VPSRLQ    $63, Y11, Y10     // 1
	VPSRLQ    $55, Y11, Y11     // 511
	VBROADCASTI128 nibbles<>(SB), Y12
	VPSRLQ    $5, Y11, Y13
	VPBROADCASTB X13, Y13       // 15 in each byte
	VPXOR     Y14, Y14, Y14     // 0
	VPXOR     Y6, Y6, Y6        // the bits that have changed, summed by word
	XORL      R15, R15          // the fresh hashes

next:
	PREFETCH

ready:
	START(SI)
	VPXOR Y7, Y7, Y7 // not 0 if this hash changes a bit

line:
	PICK
	POSITIONS
	VPXOR Y4, Y4, Y4      // Y4 and Y5 gather the pick's bits
	VPXOR Y5, Y5, Y5
	MOVQ  bits-16(SP), DX

position:
	// Words other than the position's own shift by 64 or more, which gives 0.
	VPAND   Y11, Y0, Y1
	VPSRLQ  $const_positionBits, Y0, Y0
	VPXOR   Y8, Y1, Y2
	VPXOR   Y9, Y1, Y3
	VPSLLVQ Y2, Y10, Y2
	VPSLLVQ Y3, Y10, Y3
	VPOR    Y2, Y4, Y4
	VPOR    Y3, Y5, Y5
	DECQ    DX
	JNZ     position

	VMOVDQU (R8)(AX*1), Y2
	VMOVDQU 32(R8)(AX*1), Y3
	VPANDN  Y4, Y2, Y0
	VPANDN  Y5, Y3, Y1
	VPOR    Y4, Y2, Y2
	VPOR    Y5, Y3, Y3
	VMOVDQU Y2, (R8)(AX*1)
	VMOVDQU Y3, 32(R8)(AX*1)
	POPCOUNT(Y0)
	POPCOUNT(Y1)
	VPADDB  Y1, Y0, Y0
	VPOR    Y0, Y7, Y7
	VPSADBW Y14, Y0, Y0
	VPADDQ  Y0, Y6, Y6
	DECQ    CX
	JNZ     line

	XORL   AX, AX
	VPTEST Y7, Y7
	SETNE  AX
	MOVB   AX, (DI)
	ADDQ   AX, R15
	INCQ   DI
	ADDQ   $8, SI
	CMPQ   SI, R13
	JB     next

	VEXTRACTI128 $1, Y6, X0
	VPADDQ       X0, X6, X0
	VPSRLDQ      $8, X0, X1
	VPADDQ       X1, X0, X0
	VMOVQ        X0, ones+40(FP)
	MOVQ         R15, keys+32(FP)
	VZEROUPPER
	RET
