/* Maps, which evaluation keeps small.  */
#ifndef hash_map_h
#define hash_map_h

template <class Key, class Value, class Traits = void>
struct hash_map
{
  Value *
  get (const Key &key)
  {
    for (entry &known : m_entries)
      if (known.key == key)
	return &known.value;
    return NULL;
  }

  struct entry { Key key; Value value; };
  vec<entry> m_entries;
};

#endif
