typedef unsigned char v4uchar __attribute__ ((vector_size (4)));
typedef unsigned long long v4ulonglong __attribute__ ((vector_size (32)));

v4ulonglong
f (float a)
{
  return __builtin_convertvector (((union { float from; v4uchar to; }) { a }).to, v4ulonglong);
}
