typedef float v2float __attribute__ ((vector_size (8)));

void
f (void)
{
  __asm__ volatile ("/* %r0 */" : : "i" ((v2float) { 0, 0 }));
}
