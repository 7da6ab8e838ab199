double
f (double a)
{
  return __builtin_aarch64_rsqrt_df (a);
}
