void
f (unsigned long a)
{
  __asm__ volatile ("/* %I0 */" : : "ZD" (a));
}
