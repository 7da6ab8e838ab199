typedef float v2float __attribute__ ((vector_size (8)));

double
f (v2float a)
{
  return ((union { v2float from; double to; }) { a }).to;
}
