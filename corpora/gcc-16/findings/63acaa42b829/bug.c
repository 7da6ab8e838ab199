unsigned
f (unsigned a)
{
  unsigned b = 0x31;
  return a >> b | a << (-b & (32 - 1));
}
