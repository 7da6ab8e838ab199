typedef _Float16 v16Float16 __attribute__ ((vector_size (32)));

v16Float16
f (_Float16 a)
{
  return (v16Float16) { a, 1 };
}
