namespace space {
template <int N, typename T> struct many
{
  T items[N];
  many (T first = 1) { items[0] = first; }
  operator bool () const { return items[0] != 0; }
};
struct two : many<2, long> { two () : many<2, long> (2) {} };
}
template <typename T> T larger (const T &a, const T &b) { return a < b ? b : a; }
long use ()
{
  space::two value;
  auto twice = [&] (long x) { return value ? 2 * x : x; };
  return larger (twice (value.items[0]), 3L);
}
