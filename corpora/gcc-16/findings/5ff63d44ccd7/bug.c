void
f (short a)
{
  __asm__ volatile ("/* %0 */" : : "Umn" (a));
}
