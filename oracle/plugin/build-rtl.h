// Builds the RTL that src/server/encode.rs sends: nodes in preorder, each a header word and its fields.

// Header codes that are not rtx codes.
enum { SHARED_REG = 253, EARLIER_NODE, NO_NODE };

// The nodes of the current query, in the order of their headers.
static vec<rtx> nodes;
// Some symbol in the constant pool. Dumps do not say what an entry holds, so this one stands for all.
static rtx pool_symbol;

// Fresh pages cost more than recog does. So where nothing can keep a node, each query uses these words again.
static word reused_words[1 << 12];
static size_t reused_left;

static void *
new_node (size_t bytes)
{
  size_t count = (bytes + sizeof (word) - 1) / sizeof (word);
  if (count > reused_left)
    return ggc_internal_cleared_alloc (bytes);
  word *start = reused_words + (reused_left -= count);
  for (size_t i = 0; i < count; i++)
    ((volatile word *) start)[i] = 0;
  return start;
}

static rtx read_node ();

static rtx
shared_reg (unsigned regno)
{
  for (rtx reg : global_rtl)
    if (reg && REG_P (reg) && REGNO (reg) == regno)
      return reg;
  return gen_rtx_REG (Pmode, regno);
}

static const char *
read_string ()
{
  size_t length;
  const char *text = take_text (&length);
  // Names of symbols are compared by address.
  return IDENTIFIER_POINTER (get_identifier_with_length (text, length));
}

static poly_int64
read_poly ()
{
  poly_int64 value = (HOST_WIDE_INT) take ();
  HOST_WIDE_INT second ATTRIBUTE_UNUSED = take ();
#if NUM_POLY_INT_COEFFS > 1
  value.coeffs[1] = second;
#endif
  return value;
}

static void
read_fields (rtx x)
{
  const char *format = GET_RTX_FORMAT (GET_CODE (x));
  for (int i = 0; format[i]; i++)
    switch (format[i])
      {
      case 'e':
      case 'u':
        XEXP (x, i) = read_node ();
        break;
      case 'E':
        XVEC (x, i) = (rtvec) new_node (offsetof (rtvec_def, elem) + *cursor * sizeof (rtx));
        PUT_NUM_ELEM (XVEC (x, i), take ());
        for (int j = 0; j < XVECLEN (x, i); j++)
          XVECEXP (x, i, j) = read_node ();
        break;
      case 'i':
        XINT (x, i) = take ();
        break;
      case 'p':
        SUBREG_BYTE (x) = read_poly ();
        break;
      case 's':
        XSTR (x, i) = read_string ();
        break;
      }
}

static void
read_mem_attrs (rtx mem)
{
  if (!take ())
    return;
  mem_attrs *attrs = MEM_ATTRS (mem) = (mem_attrs *) new_node (sizeof (mem_attrs));
  attrs->align = take ();
  attrs->addrspace = take ();
  attrs->size_known_p = take ();
  attrs->size = read_poly ();
}

static rtx
read_const_vector (machine_mode mode, unsigned encoding)
{
  rtx_vector_builder builder (mode, encoding & 0xffff, encoding >> 16);
  for (unsigned i = 0; i < builder.encoded_nelts (); i++)
    builder.quick_push (read_node ());
  return builder.build ();
}

static rtx
read_const_wide_int (unsigned words)
{
  opt_scalar_int_mode mode;
  FOR_EACH_MODE_IN_CLASS (mode, MODE_INT)
    if (GET_MODE_PRECISION (mode.require ()) >= words * HOST_BITS_PER_WIDE_INT)
      break;
  wide_int value = wide_int::from_array ((const HOST_WIDE_INT *) cursor, words, GET_MODE_PRECISION (mode.require ()));
  cursor += words;
  return immed_wide_int_const (value, mode.require ());
}

// Constants go through GCC's constructors, which share them. Returns null for other codes.
static rtx
read_shared (rtx_code code, machine_mode mode, unsigned extra)
{
  switch (code)
    {
    case PC:
      return pc_rtx;
    case RETURN:
      return ret_rtx;
    case SIMPLE_RETURN:
      return simple_return_rtx;
    case CONST_INT:
      return GEN_INT (take ());
    case CONST_POLY_INT:
      return gen_int_mode (read_poly (), mode);
    case CONST_VECTOR:
      return read_const_vector (mode, extra);
    case CONST_DOUBLE:
      {
        REAL_VALUE_TYPE value;
        memset (&value, 0, sizeof value);
        memcpy (&value, cursor, 4 * sizeof (word));
        cursor += 4;
#if !TARGET_SUPPORTS_WIDE_INT
        if (mode == VOIDmode)
          return immed_double_const (cursor[-4], cursor[-3], VOIDmode);
#endif
        return const_double_from_real_value (value, mode);
      }
    case CONST_WIDE_INT:
      return read_const_wide_int (extra);
    default:
      return NULL_RTX;
    }
}

static rtx
read_unshared (rtx_code code, machine_mode mode, unsigned extra)
{
  // A symbol's flags can say that more follows it.
  size_t size = code == SYMBOL_REF ? RTX_HDR_SIZE + sizeof (block_symbol) : RTX_CODE_SIZE (code);
  rtx x = (rtx) new_node (size);
  PUT_CODE (x, code);
  if (code == REG)
    {
      set_mode_and_regno (x, mode, extra);
      ORIGINAL_REGNO (x) = extra;
      return x;
    }
  PUT_MODE_RAW (x, mode);
  x->u2.insn_uid = extra;
  if (code == NOTE)
    NOTE_KIND (x) = NOTE_INSN_DELETED_LABEL;
  if (code == CODE_LABEL || code == NOTE)
    CODE_LABEL_NUMBER (x) = take ();
  else if (INSN_P (x))
    {
      INSN_CODE (x) = -1;
      PATTERN (x) = read_node ();
      REG_NOTES (x) = read_node ();
      // The label of a jump, or what a call uses.
      if (JUMP_P (x) || CALL_P (x))
        x->u.fld[7].rt_rtx = read_node ();
    }
  else
    read_fields (x);
  if (code == MEM)
    read_mem_attrs (x);
  return x;
}

static void
set_flags (rtx x, unsigned flags)
{
  if (!(flags & 0xff) && GET_CODE (x) != SYMBOL_REF)
    return;
  x->jump = flags;
  x->call = flags >> 1;
  x->unchanging = flags >> 2;
  x->volatil = flags >> 3;
  x->in_struct = flags >> 4;
  x->used = flags >> 5;
  x->frame_related = flags >> 6;
  x->return_val = flags >> 7;
  if (GET_CODE (x) == SYMBOL_REF && CONSTANT_POOL_ADDRESS_P (x) && pool_symbol)
    SET_SYMBOL_REF_CONSTANT (x, SYMBOL_REF_CONSTANT (pool_symbol));
  else if (GET_CODE (x) == SYMBOL_REF && SYMBOL_REF_HAS_BLOCK_INFO_P (x))
    {
      // Nor do dumps say how a block of objects is aligned.
      static object_block any_block;
      any_block.alignment = BIGGEST_ALIGNMENT;
      SYMBOL_REF_BLOCK (x) = &any_block;
    }
}

static rtx
read_node ()
{
  word header = take ();
  unsigned code = header & 0xff, extra = header >> 32;
  machine_mode mode = (machine_mode) (header >> 16 & 0xffff);
  if (code == NO_NODE)
    return NULL_RTX;
  if (code == EARLIER_NODE)
    return nodes[extra];

  unsigned index = nodes.length ();
  nodes.safe_push (NULL_RTX);
  rtx x = code == SHARED_REG ? shared_reg (extra) : read_shared ((rtx_code) code, mode, extra);
  if (!x)
    {
      x = read_unshared ((rtx_code) code, mode, extra);
      set_flags (x, header >> 8);
    }
  return nodes[index] = x;
}
