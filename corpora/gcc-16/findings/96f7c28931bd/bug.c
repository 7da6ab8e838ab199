typedef int v4int __attribute__ ((vector_size (16)));
v4int a;
v4int b;
v4int c;

void
f (void)
{
  a = __builtin_aarch64_ssaddv4si (b, c);
}
