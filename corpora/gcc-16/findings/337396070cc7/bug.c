double
f (double a)
{
  return __builtin_aarch64_frint32xdf (a);
}
