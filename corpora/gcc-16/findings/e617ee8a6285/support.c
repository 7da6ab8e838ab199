/* What GCC may call in any program.  `volatile' keeps it from making these loops calls again.  */

typedef __SIZE_TYPE__ size;

void *
memmove (void *to, const void *from, size count)
{
  volatile char *a = to;
  const char *b = from;
  for (size i = 0; i < count; i++)
    if (a < b)
      a[i] = b[i];
    else
      a[count - 1 - i] = b[count - 1 - i];
  return to;
}

void *memcpy (void *, const void *, size) __attribute__ ((alias ("memmove")));

void *
memset (void *to, int byte, size count)
{
  for (volatile char *a = to; count > 0; count--)
    *a++ = byte;
  return to;
}
