__thread unsigned __int128 a[16][2];

unsigned __int128
f (void)
{
  return a[0][4294967294];
}
