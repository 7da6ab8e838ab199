void
f (void)
{
  __asm__ volatile ("/* %a0 */" : : "i" ((double) 3.0));
}
