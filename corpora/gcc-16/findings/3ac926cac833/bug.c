typedef int v2int __attribute__ ((vector_size (8)));
v2int a;

void
f (void)
{
  a = __builtin_aarch64_ctzv2si ((v2int) { 0 });
}
