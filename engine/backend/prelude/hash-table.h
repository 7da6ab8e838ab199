/* Tables with the interface of GCC's.  They are searched from end to end, since evaluation keeps them small.  */
#ifndef TYPED_HASHTAB_H
#define TYPED_HASHTAB_H

#include "statistics.h"
#include "vec.h"
#include "inchash.h"
#include "hash-map.h"

enum insert_option { NO_INSERT, INSERT };

template <class T> struct nofree_ptr_hash { typedef T *value_type, *compare_type; };
template <class T> struct ggc_ptr_hash : nofree_ptr_hash<T> {};
template <class T> struct ggc_cache_ptr_hash : nofree_ptr_hash<T> {};
template <class T> struct free_ptr_hash : nofree_ptr_hash<T> {};

template <class Descriptor>
struct hash_table
{
  typedef typename Descriptor::value_type value_type;
  typedef typename Descriptor::compare_type compare_type;

  static hash_table *create_ggc (size_t) { return XNEW (hash_table); }
  void empty () { m_entries.release (); }

  value_type *
  find_slot_with_hash (const compare_type &key, hashval_t hash, insert_option insert)
  {
    for (entry &known : m_entries)
      if (known.hash == hash && known.value && Descriptor::equal (known.value, key))
	return &known.value;
    return insert ? &m_entries.safe_push ({ hash, NULL })->value : NULL;
  }
  value_type find_with_hash (const compare_type &key, hashval_t hash) { value_type *slot = find_slot_with_hash (key, hash, NO_INSERT); return slot ? *slot : NULL; }
  value_type *find_slot (const value_type &key, insert_option insert) { return find_slot_with_hash (key, Descriptor::hash (key), insert); }
  value_type find (const value_type &key) { return find_with_hash (key, Descriptor::hash (key)); }

  void clear_slot (value_type *slot) { *slot = NULL; }

  template <class Argument, int (*Visit) (value_type *, Argument)>
  void
  traverse (Argument argument)
  {
    for (entry &known : m_entries)
      if (known.value && !Visit (&known.value, argument))
	break;
  }

  struct entry { hashval_t hash; value_type value; };
  vec<entry> m_entries;
};

#endif
