typedef unsigned char v4uchar __attribute__ ((vector_size (4)));
typedef unsigned short v4ushort __attribute__ ((vector_size (8)));

v4ushort
f (v4uchar a, v4uchar b)
{
  return __builtin_convertvector (a, v4ushort) << __builtin_convertvector (b, v4ushort);
}
