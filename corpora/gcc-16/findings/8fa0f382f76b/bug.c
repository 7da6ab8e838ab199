typedef float v2float __attribute__ ((vector_size (8)));
typedef unsigned v2unsigned __attribute__ ((vector_size (8)));

v2unsigned
f (v2float a)
{
  return __builtin_aarch64_fcvtzuv2sf_uss (a, 0);
}
