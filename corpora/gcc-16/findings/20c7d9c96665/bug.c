int
f (int *a, unsigned b, int c, long d)
{
  return __atomic_exchange_n (&a[b], c, d);
}
