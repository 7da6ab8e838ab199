typedef unsigned long long v4ulonglong __attribute__ ((vector_size (32)));

v4ulonglong
f (v4ulonglong a, int b)
{
  return a << b | a >> (-b & (64 - 1));
}
