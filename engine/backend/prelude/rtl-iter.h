/* Visiting an rtx and all inside it, each before its operands.  */
#ifndef GCC_RTL_ITER_H
#define GCC_RTL_ITER_H

/* T is the rtx, or where it is held.  */
template <class T>
struct __subrtx_iterator
{
  struct array_type {};

  __subrtx_iterator (T x, bool into_constants) : m_current (x), m_into_constants (into_constants) {}
  T operator* () const { return m_current; }
  bool at_end () const { return m_done; }
  void skip_subrtxes () { m_skip = true; }
  void substitute (T x) { m_current = x; }

  void
  next ()
  {
    rtx x = held (m_current);
    if (x && !m_skip && (m_into_constants || !CONSTANT_P (x)))
      add_operands (x);
    m_skip = false;
    m_done = m_waiting.is_empty ();
    if (!m_done)
      move_to (m_waiting.pop (), &m_current);
  }

  /* As in GCC, the operands of an rtx that has a vector are visited from the last to the first.  */
  void
  add_operands (rtx x)
  {
    unsigned int first = m_waiting.length ();
    bool has_vector = false;
    for (int i = 0; i < GET_RTX_LENGTH (GET_CODE (x)); i++)
      if (GET_RTX_FORMAT (GET_CODE (x))[i] == 'e')
	m_waiting.safe_push (&XEXP (x, i));
      else if (GET_RTX_FORMAT (GET_CODE (x))[i] == 'E')
	{
	  has_vector = true;
	  for (int j = 0; j < XVECLEN (x, i); j++)
	    m_waiting.safe_push (&XVECEXP (x, i, j));
	}
    if (!has_vector && m_waiting.length () > first)
      std::reverse (m_waiting.begin () + first, m_waiting.end ());
  }

  static rtx held (const_rtx x) { return (rtx) x; }
  static rtx held (rtx *place) { return *place; }
  template <class U> static void move_to (rtx *place, U *current) { *current = *place; }
  static void move_to (rtx *place, rtx **current) { *current = place; }

  T m_current;
  bool m_into_constants, m_skip, m_done;
  vec<rtx *> m_waiting;
};

typedef __subrtx_iterator<const_rtx> subrtx_iterator;
typedef __subrtx_iterator<rtx> subrtx_var_iterator;
typedef __subrtx_iterator<rtx *> subrtx_ptr_iterator;

#define __INTO_CONSTANTS_ALL true
#define __INTO_CONSTANTS_NONCONST false
#define __FOR_EACH(ITERATOR, I, X, INTO) for (ITERATOR I (X, INTO); !I.at_end (); I.next ())
#define FOR_EACH_SUBRTX(I, ARRAY, X, KIND) __FOR_EACH (subrtx_iterator, I, X, __INTO_CONSTANTS_##KIND)
#define FOR_EACH_SUBRTX_VAR(I, ARRAY, X, KIND) __FOR_EACH (subrtx_var_iterator, I, X, __INTO_CONSTANTS_##KIND)
#define FOR_EACH_SUBRTX_PTR(I, ARRAY, X, KIND) __FOR_EACH (subrtx_ptr_iterator, I, X, __INTO_CONSTANTS_##KIND)

#endif
