/* A set of N words of bits.  The tree's needs variadic templates.  */
#ifndef GCC_BBITMAP_H
#define GCC_BBITMAP_H

template <int N>
struct bbitmap
{
  bbitmap (uint64_t first = 0) : val { first } {}
  bbitmap (uint64_t first, uint64_t second) : val { first, second } {}
  static bbitmap from_index (int bit) { bbitmap set; set.val[bit / 64] = 1ul << bit % 64; return set; }

#define __SET_OPERATOR(OP) \
  bbitmap operator OP (bbitmap other) const { for (int i = 0; i < N; i++) other.val[i] OP##= val[i]; return other; } \
  bbitmap operator OP##= (bbitmap other) { return *this = *this OP other; }
  __SET_OPERATOR (|) __SET_OPERATOR (&) __SET_OPERATOR (^)
  bbitmap operator~ () const { bbitmap set; for (int i = 0; i < N; i++) set.val[i] = ~val[i]; return set; }
  explicit operator bool () const { for (uint64_t word : val) if (word) return true; return false; }
  bool operator! () const { return !bool (*this); }
  bool operator== (bbitmap other) const { return !(*this ^ other); }
  bool operator!= (bbitmap other) const { return bool (*this ^ other); }

  uint64_t val[N];
};

#endif
