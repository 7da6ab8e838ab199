/* RTL as the engine keeps it.  These replace the tree's definitions of the same names.  */

union rtunion
{
  int rt_int;
  unsigned int rt_uint;
  HOST_WIDE_INT rt_wide;
  location_t rt_loc;
  poly_uint16 rt_subreg;
  const char *rt_str;
  rtx rt_rtx;
  rtvec rt_rtvec;
  machine_mode rt_type;
  tree rt_tree;
  basic_block rt_bb;
  struct __stored_attrs *rt_mem;
};

struct rtx_def
{
  rtx_code code : 8;
  unsigned int jump : 1, call : 1, unchanging : 1, volatil : 1, in_struct : 1, used : 1, frame_related : 1, return_val : 1;
  machine_mode mode : 16;
  union
  {
    unsigned int original_regno, symbol_ref_flags, num_elem;
    int insn_uid;
    struct { unsigned int npatterns : 16, nelts_per_pattern : 8; } const_vector;
  } u2;
  union
  {
    rtunion fld[1];
    HOST_WIDE_INT hwint[1];
    reg_info reg;
    real_value rv;
  } u;
};

#define DEF_RTL_EXPR(CODE, NAME, FORMAT, CLASS) NAME,
const char *const rtx_name[] = {
#include "rtl.def"
};
#define DEF_RTL_EXPR(CODE, NAME, FORMAT, CLASS) FORMAT,
const char *const rtx_format[] = {
#include "rtl.def"
};
#define DEF_RTL_EXPR(CODE, NAME, FORMAT, CLASS) sizeof FORMAT - 1,
const unsigned char rtx_length[] = {
#include "rtl.def"
};
#define DEF_RTL_EXPR(CODE, NAME, FORMAT, CLASS) CLASS,
const enum rtx_class rtx_class[] = {
#include "rtl.def"
};

inline void
__wrong_code (const_rtx x, int wanted)
{
  for (;;)
    __invalid ("a %s is accessed as a %s", rtx_name[x->code], rtx_name[wanted]);
}

inline rtx __rtl_of (const_rtx x, int code) { if (x->code != code) __wrong_code (x, code); return (rtx) x; }

/* By field number and then by code, the letter of the format; of two that are accessed alike, the first.  */
extern const char __rtl_letters[];

inline rtunion &
__rtl_field (const_rtx x, int n, char letter)
{
  if ((unsigned int) n >= 16 || __rtl_letters[n * 256ul + x->code] != letter)
    for (;;)
      __invalid ("field %d of a %s is accessed as '%c'", n, rtx_name[x->code], letter);
  return ((rtx) x)->u.fld[n];
}

inline rtx &
__rtvec_element (const_rtvec v, int i)
{
  if ((unsigned int) i >= v->num_elem)
    for (;;)
      __invalid ("element %d of an rtvec of %d is accessed", i, v->num_elem);
  return ((rtvec) v)->elem[i];
}

inline HOST_WIDE_INT &
__wide_element (const_rtx x, int i)
{
  if ((unsigned int) i >= __rtl_of (x, CONST_WIDE_INT)->u2.num_elem)
    __invalid ("word %d of a const_wide_int of %d is accessed", i, x->u2.num_elem);
  return ((rtx) x)->u.hwint[i];
}

/* Constants.  */

const rtx pc_rtx = (rtx) __PC, ret_rtx = (rtx) __RETURN, simple_return_rtx = (rtx) __SIMPLE_RETURN;
const rtx const_true_rtx = GEN_INT (STORE_FLAG_VALUE);

inline rtx
__small_constant (machine_mode mode, int value)
{
  machine_mode unit = GET_MODE_INNER (mode);
  bool is_vector = VECTOR_MODE_P (mode);
  rtx element;
  if (unit == E_BImode)
    element = value == 0 ? const0_rtx : value == 2 ? NULL_RTX : const_true_rtx;
  else if (SCALAR_INT_MODE_P (unit) || mode == E_VOIDmode)
    element = value == 0 ? const0_rtx : value == 1 ? const1_rtx : value == 2 ? const2_rtx : constm1_rtx;
  else if (SCALAR_FLOAT_MODE_P (unit))
    element = value < 0 ? NULL_RTX : __small_float (unit, value);
  else
    element = value == 0 && GET_MODE_CLASS (mode) == MODE_CC ? const0_rtx : NULL_RTX;
  if (!element || COMPLEX_MODE_P (mode) || (is_vector && value == 2))
    return NULL_RTX;
  return is_vector ? gen_const_vec_duplicate (mode, element) : element;
}

wide_int::wide_int (const std::pair<rtx, machine_mode> &constant)
{
  rtx x = constant.first;
  int bits = GET_MODE_PRECISION (as_a<scalar_mode> (constant.second));
  if (CONST_INT_P (x))
    *this = wi::shwi (INTVAL (x), bits);
  else if (!TARGET_SUPPORTS_WIDE_INT && CONST_DOUBLE_AS_INT_P (x))
    *this = from_array (x->u.hwint, 2, bits);
  else
    *this = from_array (&CWI_ELT (x, 0), x->u2.num_elem, bits);
}

inline poly_wide_int
__poly_coefficients (const_rtx x)
{
  int bits = GET_MODE_PRECISION (as_a<scalar_mode> (GET_MODE (__rtl_of (x, CONST_POLY_INT))));
  return poly_wide_int (wi::shwi (x->u.hwint[0], bits), wi::shwi (x->u.hwint[1], bits));
}

inline poly_wide_int const_poly_int_value (const_rtx x) { return __poly_coefficients (x); }

inline poly_int64
rtx_to_poly_int64 (const_rtx x)
{
  return CONST_POLY_INT_P (x) ? poly_int64 (x->u.hwint[0], x->u.hwint[1]) : poly_int64 (INTVAL (x));
}

inline bool
poly_int_rtx_p (const_rtx x, poly_int64 *value)
{
  return (CONST_INT_P (x) || CONST_POLY_INT_P (x)) && (*value = rtx_to_poly_int64 (x), true);
}

namespace wi
{
  inline int bits_of (machine_mode mode) { return GET_MODE_PRECISION (as_a<scalar_mode> (mode)); }
  inline wide_int shwi (HOST_WIDE_INT n, machine_mode mode) { return shwi (n, bits_of (mode)); }
  inline wide_int min_value (machine_mode mode, signop sign) { return min_value (bits_of (mode), sign); }
  inline wide_int max_value (machine_mode mode, signop sign) { return max_value (bits_of (mode), sign); }
  inline poly_wide_int
  to_poly_wide (const_rtx x, machine_mode mode)
  {
    return CONST_POLY_INT_P (x) ? __poly_coefficients (x) : poly_wide_int (wide_int (rtx_mode_t ((rtx) x, mode)), zero (bits_of (mode)));
  }
}

/* A port without const_wide_int keeps two words in a const_double that has no mode.  */
inline rtx
immed_double_const (HOST_WIDE_INT low, HOST_WIDE_INT high, machine_mode mode)
{
  HOST_WIDE_INT words[4] = { low, high };
  if (mode != E_VOIDmode && wi::bits_of (mode) <= 64)
    return gen_int_mode (low, mode);
  return high == low >> 63 ? GEN_INT (low) : const_double_from_real_value (*(real_value *) words, E_VOIDmode);
}

inline rtx
immed_wide_int_const (const poly_wide_int_ref &value, machine_mode mode)
{
  wide_int constant = __a (value).cut (wi::bits_of (mode)), factor = wide_int (__b (value)).cut (wi::bits_of (mode));
  if (factor != 0)
    return __const_poly_int (mode, constant.to_shwi (), factor.to_shwi ());
  /* This aborts for a mode that is not an integer's, as it must.  */
  if (constant.get_len () == 1)
    return GEN_INT (trunc_int_for_mode (constant.to_shwi (), mode));
  if (!TARGET_SUPPORTS_WIDE_INT && constant.get_len () > 1)
    return immed_double_const (constant.words[0], constant.words[1], mode);
  return __const_wide_int (constant.words, constant.get_len ());
}

inline rtx
gen_int_mode (poly_int64 value, machine_mode mode)
{
  poly_int64 cut = trunc_int_for_mode (value, mode);
  return __const_poly_int (mode, __a (cut), __b (cut));
}

/* Memory attributes.  */

struct __stored_attrs
{
  unsigned int expr_text;
  unsigned char addrspace, offset_known_p : 1, size_known_p : 1, has_tree : 1;
  int alias;
  unsigned int align;
  HOST_WIDE_INT offset[2], size[2];
  /* Only attributes that say so have room for this.  */
  tree expr;
};

#define __STORED(X) X0MEMATTR (X, 1)

/* What the tree's code takes for a pointer to the attributes.  */
struct __attrs_of
{
  /* GCC keeps none that say no more than the mode.  */
  operator mem_attrs * () const
  {
    const mem_attrs *attrs = get_mem_attrs (x);
    return mem_attrs_eq_p (attrs, __mode_attrs (GET_MODE (x))) ? NULL : (mem_attrs *) attrs;
  }
  void operator= (const __attrs_of &other) { __STORED (x) = __STORED (other.x); }
  void operator= (int) { __STORED (x) = NULL; }
  const_rtx x;
};

inline addr_space_t __mem_space (const_rtx x) { return __STORED (x) ? __STORED (x)->addrspace : ADDR_SPACE_GENERIC; }
inline bool __has_size (machine_mode mode) { return mode != E_BLKmode && mode != E_VOIDmode; }

inline unsigned int
__mem_alignment (const_rtx x)
{
  if (__STORED (x))
    return __STORED (x)->align;
  return STRICT_ALIGNMENT && __has_size (GET_MODE (x)) ? GET_MODE_ALIGNMENT (GET_MODE (x)) : BITS_PER_UNIT;
}

inline mem_attrs *
__mode_attrs (machine_mode mode)
{
  mem_attrs *attrs = XNEW (mem_attrs);
  attrs->size_known_p = __has_size (mode);
  attrs->size = GET_MODE_SIZE (mode);
  attrs->align = STRICT_ALIGNMENT && __has_size (mode) ? GET_MODE_ALIGNMENT (mode) : BITS_PER_UNIT;
  return attrs;
}

struct __attrs_by_mode { mem_attrs *operator[] (int mode) const { return __mode_attrs ((machine_mode) mode); } };

inline const mem_attrs *
get_mem_attrs (const_rtx x)
{
  mem_attrs *attrs = __mode_attrs (GET_MODE (x));
  if (const __stored_attrs *stored = __STORED (x))
    {
      if (stored->expr_text)
	__assume (__ASSUMED_MEM_EXPR);
      attrs->expr = stored->has_tree ? stored->expr : NULL;
      attrs->offset = poly_int64 (stored->offset[0], stored->offset[1]);
      attrs->size = poly_int64 (stored->size[0], stored->size[1]);
      attrs->alias = stored->alias;
      attrs->align = stored->align;
      attrs->addrspace = stored->addrspace;
      attrs->offset_known_p = stored->offset_known_p;
      attrs->size_known_p = stored->size_known_p;
    }
  return attrs;
}

inline void
set_mem_attrs (rtx x, mem_attrs *attrs)
{
  __STORED (x) = (__stored_attrs *) __rtl_words (sizeof (__stored_attrs) / 8);
  *__STORED (x) = { 0, attrs->addrspace, attrs->offset_known_p, attrs->size_known_p, true, attrs->alias, attrs->align,
		     { __a (attrs->offset), __b (attrs->offset) }, { __a (attrs->size), __b (attrs->size) }, attrs->expr };
}

inline void update_reg_offset (rtx, rtx, poly_int64) {}
inline void set_reg_attrs_for_decl_rtl (tree, rtx) {}
inline rtx init_raw_REG (rtx x, machine_mode mode, unsigned int regno) { return set_mode_and_regno (x, mode, regno), ORIGINAL_REGNO (x) = regno, x; }
inline void set_reg_attrs_for_parm (rtx, rtx) {}

/* Whether `final` may find a subreg to remove in an operand or its address.  */
inline bool
__has_subreg (const_rtx x)
{
  for (;; x = XEXP (x, 0))
    switch (x->code)
      {
      case PLUS: case MULT: case AND: case ASHIFT:
	if (!REG_P (XEXP (x, 1)) && !CONST_INT_P (XEXP (x, 1)) && __has_subreg (XEXP (x, 1)))
	  return true;
      case MEM: case ZERO_EXTEND:
	continue;
      default:
	return x->code == SUBREG;
      }
}

/* Symbols.  */

inline tree
__symbol_decl (const_rtx x)
{
  if (const insnfuzz_place *place = __symbol_place (x))
    return place->about;
  if (__rtl_of (x, SYMBOL_REF)->u.hwint[1])
    __assume (__ASSUMED_SYMBOL_DECL);
  return NULL;
}

inline tree maybe_get_identifier (const char *) { return NULL; }

/* Making RTL.  */

extern rtx gen_lowpart_general (machine_mode, rtx);

inline rtvec
rtvec_alloc (size_t length)
{
  rtvec v = (rtvec) __rtl_words (length + 1);
  v->num_elem = length;
  return v;
}

inline rtx gen_rtx_CONST_VECTOR (machine_mode mode, rtvec v) { return __const_vector (mode, v->num_elem, v->elem, v->num_elem); }
inline rtx gen_const_vec_duplicate (machine_mode mode, rtx element) { return __const_vector (mode, 1, &element, 1); }
