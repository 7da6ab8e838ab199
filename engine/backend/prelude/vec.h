/* Growing arrays.  As with GCC's, a copy of a vec shares the elements.  */
#ifndef GCC_VEC_H
#define GCC_VEC_H

struct va_heap;
struct va_gc;
struct va_gc_atomic;
struct vl_ptr;
struct vl_embed;
struct vnull {};
const vnull vNULL = {};

template <class T, class Allocation = va_heap, class Layout = vl_ptr>
struct vec
{
  vec () {}
  vec (vnull) {}

  bool exists () const { return m_block; }
  unsigned int length () const { return m_block ? m_block->length : 0; }
  bool is_empty () const { return length () == 0; }
  T *address () const { return m_block ? m_block->elements : NULL; }
  T *begin () const { return address (); }
  T *end () const { return address () + length (); }
  T &last () const { return (*this)[length () - 1]; }
  bool iterate (unsigned int i, T *to) const { return i < length () && (*to = address ()[i], true); }
  bool iterate (unsigned int i, T **to) const { return i < length () && (*to = address () + i, true); }
  bool contains (const T &wanted) const { for (const T &element : *this) if (element == wanted) return true; return false; }

  T &
  operator[] (unsigned int i) const
  {
    if (i >= length ())
      __invalid ("index %u in a vec of %u", i, length ());
    return m_block->elements[i];
  }

  bool
  reserve (unsigned int more, bool = false)
  {
    if (!m_block)
      m_block = XNEW (block);
    if (length () + more <= m_block->room)
      return false;
    m_block->room = 2 * (length () + more);
    T *larger = XNEWVEC (T, m_block->room);
    if (length ())
      memcpy (larger, m_block->elements, length () * sizeof (T));
    m_block->elements = larger;
    return true;
  }
  bool reserve_exact (unsigned int more) { return reserve (more); }
  void create (unsigned int room) { release (); reserve (room); }
  void release () { m_block = NULL; }
  void truncate (unsigned int count) { if (m_block) m_block->length = count; }

  T *safe_push (const T &element) { reserve (1); return &(m_block->elements[m_block->length++] = element); }
  T *quick_push (const T &element) { return safe_push (element); }
  T &pop () { T &element = last (); m_block->length--; return element; }
  void safe_grow_cleared (unsigned int count, bool = false) { while (length () < count) safe_push (T ()); }
  void safe_grow (unsigned int count, bool = false) { safe_grow_cleared (count); }
  void quick_grow (unsigned int count) { safe_grow_cleared (count); }
  void quick_grow_cleared (unsigned int count) { safe_grow_cleared (count); }
  void safe_splice (const vec &other) { for (const T &element : other) safe_push (element); }
  vec copy () const { vec other; other.safe_splice (*this); return other; }

  struct block { T *elements; unsigned int length, room; };
  block *m_block;
};

template <class T, size_t N = 0>
struct auto_vec : vec<T>
{
  auto_vec () {}
  auto_vec (size_t) {}
};

template <class T, class A> unsigned int vec_safe_length (const vec<T, A> *v) { return v ? v->length () : 0; }
template <class T, class A> bool vec_safe_is_empty (const vec<T, A> *v) { return vec_safe_length (v) == 0; }

template <class T, class A, class U> bool vec_safe_iterate (const vec<T, A> *v, unsigned int i, U *to) { return v && v->iterate (i, to); }

template <class T, class A> void vec_alloc (vec<T, A> *&v, unsigned int) { v = new vec<T, A> (); }
template <class T, class A> vec<T, A> &__made (vec<T, A> *&v) { return *(v = v ? v : new vec<T, A> ()); }
template <class T, class A, class U> T *vec_safe_push (vec<T, A> *&v, const U &element) { return __made (v).safe_push (element); }
template <class T, class A> void vec_safe_grow_cleared (vec<T, A> *&v, unsigned int count, bool = false) { __made (v).safe_grow_cleared (count); }

template <class T>
struct array_slice
{
  array_slice () {}
  array_slice (T *first, unsigned int count) : m_first (first), m_count (count) {}
  template <size_t N> array_slice (T (&array)[N]) : m_first (array), m_count (N) {}
  template <class U> array_slice (const vec<U> &v) : m_first (v.address ()), m_count (v.length ()) {}
  T *begin () const { return m_first; }
  T *end () const { return m_first + m_count; }
  size_t size () const { return m_count; }
  bool empty () const { return m_count == 0; }
  T &operator[] (unsigned int i) const { return m_first[i]; }
  T *m_first;
  unsigned int m_count;
};

#define FOR_EACH_VEC_SAFE_ELT(V, I, ELEMENT) for (I = 0; vec_safe_iterate (V, I, &(ELEMENT)); ++(I))
#define FOR_EACH_VEC_ELT(V, I, ELEMENT) for (I = 0; (V).iterate (I, &(ELEMENT)); ++(I))

#endif
