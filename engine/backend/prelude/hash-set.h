/* Sets, which port code keeps small.  */
#ifndef hash_set_h
#define hash_set_h

template <class T, bool Lazy = false, class Traits = void>
struct hash_set
{
  bool contains (const T &key) const { return m_keys.contains (key); }
  bool add (const T &key) { return contains (key) || (m_keys.safe_push (key), false); }
  size_t elements () const { return m_keys.length (); }
  vec<T> m_keys;
};

#endif
