#!/bin/sh
# Exits with 0 if bug.c is compiled right.
program=$(mktemp) || exit
trap 'rm -f "$program"' EXIT
riscv64-linux-gnu-gcc-16 -O3 '-march=rv64gc_zvbb_zve64x' -static -no-pie -nostdlib start.S bug.c support.c -lgcc -w -o "$program" || exit 125
qemu-riscv64 -cpu 'max,xtheadmempair=true,rvv_ta_all_1s=true,rvv_ma_all_1s=true' "$program"
