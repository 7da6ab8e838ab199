typedef double f64;

__attribute__ ((noipa)) f64
f (f64 a, f64 b, f64 c)
{
  f64 t1 = __builtin_fma (a, b, c);
  f64 t2 = -t1;
  return t2;
}

f64 as[] = { 0e0 };
f64 bs[] = { -4e0 };
f64 cs[] = { 0e0 };
f64 expected[] = { -0e0 };

int
main (void)
{
  static f64 got[1];
  for (int i = 0; i < 1; i++)
    got[i] = f (as[i], bs[i], cs[i]);
  for (unsigned i = 0; i < sizeof got; i++)
    if (((char *) got)[i] != ((char *) expected)[i])
      return 1;
  return 0;
}
