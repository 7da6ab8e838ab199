float
f (float a)
{
  return __builtin_aarch64_rsqrt_sf (a);
}
