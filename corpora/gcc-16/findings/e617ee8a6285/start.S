	.text
#ifdef __riscv_32e
#define CALL(N) li t0, N; ecall
#else
#define CALL(N) li t0, N; li a7, N; ecall
#endif
	.option norelax
	.globl _start, insnfuzz_write
_start:
	lla gp, __global_pointer$
#ifdef __riscv_v_fixed_vlen
	/* The code is only for vectors of this length.  */
	csrr a0, vlenb
	addi a0, a0, -__riscv_v_fixed_vlen / 8
	beqz a0, 1f
	unimp
1:
#endif
#if defined __riscv_zcmp && defined __riscv_c && defined __riscv_flen
	/* These share encodings.  */
	unimp
#endif
	call main
	CALL (93)
insnfuzz_write:
	mv a2, a1
	mv a1, a0
	li a0, 1
	CALL (64)
	ret
	.section .note.GNU-stack, "", %progbits
