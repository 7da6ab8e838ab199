typedef float v2float __attribute__ ((vector_size (8)));
typedef __fp16 v4fp16 __attribute__ ((vector_size (8)));

v2float
f (v2float a, v4fp16 b, v4fp16 c)
{
  return __builtin_aarch64_fmlal_highv2sf (a, b, c);
}
