typedef __bf16 v32bf16 __attribute__ ((vector_size (64)));
__thread v32bf16 a;

v32bf16
f (v32bf16 b, v32bf16 c, v32bf16 d)
{
  a = b;
  return (v32bf16) (c > d);
}
