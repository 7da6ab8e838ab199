#define JOIN(a, b) a##b
#define TEXT(...) #__VA_ARGS__
#if defined(JOIN) && 2 > 1
enum kind { FIRST, SECOND = 4 };
#endif
static const struct entry { const char *name; unsigned bits : 3; } table[] = { { TEXT (a, b), 1 }, { "c", 2 } };
int JOIN (su, m) ()
{
  int total = 0;
  for (unsigned i = 0; i < sizeof table / sizeof *table; i++)
    switch (table[i].bits)
      {
      case SECOND: goto done;
      default: total += table[i].name[0] << 1 ? (char) 300 : -1;
      }
done:
  return total;
}
