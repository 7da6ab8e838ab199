/* The state of the compiler that hooks and register tables read, beyond the engine's prelude.  */

target_rtl default_target_rtl;

/* The real compiler that answers is cc1.  */
inline bool lang_GNU_C () { return true; }

inline void
__prepare_to_inspect ()
{
  __function_rtl.abi = &default_target_function_abi_info.x_function_abis[0];
  if (!long_long_integer_type_node)
    long_long_integer_type_node = __new_type (INTEGER_TYPE, DImode, false);
}
