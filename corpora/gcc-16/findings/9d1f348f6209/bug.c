int
f (char *a, char *b)
{
  return __builtin_strcmp (a, b);
}
