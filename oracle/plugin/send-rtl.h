// Writes the RTL that src/server/decode.rs reads. The form is that of build-rtl.h, without sharing.

// The number of the first label that the current request made, and the one that the asker has for it.
static int first_new_label, askers_first_label;

static void put_node (rtx x);

static void
put_fields (rtx x)
{
  const char *format = GET_RTX_FORMAT (GET_CODE (x));
  for (int i = 0; format[i]; i++)
    switch (format[i])
      {
      case 'e':
      case 'u':
        put_node (XEXP (x, i));
        break;
      case 'E':
        put (XVECLEN (x, i));
        for (int j = 0; j < XVECLEN (x, i); j++)
          put_node (XVECEXP (x, i, j));
        break;
      case 'i':
        put ((unsigned) XINT (x, i));
        break;
      case 'p':
        put_poly (SUBREG_BYTE (x));
        break;
      case 's':
        put_text (XSTR (x, i));
        break;
      }
}

static word
extra_of (rtx x)
{
  switch (GET_CODE (x))
    {
    case REG:
      return REGNO (x);
    case SYMBOL_REF:
      return SYMBOL_REF_FLAGS (x);
    case CONST_WIDE_INT:
      return CONST_WIDE_INT_NUNITS (x);
    case CONST_VECTOR:
      return CONST_VECTOR_NPATTERNS (x) | CONST_VECTOR_NELTS_PER_PATTERN (x) << 16;
    case CODE_LABEL:
      // The asker's own labels have no number from cc1, and are marked by `adopt_nodes`.
      return x->used ? CODE_LABEL_NUMBER (x) : CODE_LABEL_NUMBER (x) - first_new_label + askers_first_label;
    default:
      return 0;
    }
}

static void
put_node (rtx x)
{
  if (shared->reply_at >= BATCH_WORDS)
    _exit (1);
  if (!x)
    return put (NO_NODE);
  word flags = x->jump | x->call << 1 | x->unchanging << 2 | x->volatil << 3 | x->in_struct << 4
               | x->frame_related << 6 | x->return_val << 7;
  put (GET_CODE (x) | flags << 8 | (word) GET_MODE (x) << 16 | extra_of (x) << 32);
  switch (GET_CODE (x))
    {
    case REG:
    case CODE_LABEL:
    case BARRIER:
    case NOTE:
      return;
    case INSN:
    case JUMP_INSN:
    case CALL_INSN:
    case JUMP_TABLE_DATA:
      return put_node (PATTERN (x));
    case CONST_INT:
      return put (INTVAL (x));
    case CONST_WIDE_INT:
      for (int i = 0; i < CONST_WIDE_INT_NUNITS (x); i++)
        put (CONST_WIDE_INT_ELT (x, i));
      return;
    case CONST_POLY_INT:
      return put_poly (const_poly_int_value (x).force_shwi ());
    case CONST_DOUBLE:
      {
        word words[4] = {};
        memcpy (words, &x->u, CONST_DOUBLE_AS_FLOAT_P (x) ? sizeof words : 2 * sizeof (word));
        for (word part : words)
          put (part);
        return;
      }
    case CONST_VECTOR:
      for (unsigned i = 0; i < const_vector_encoded_nelts (x); i++)
        put_node (CONST_VECTOR_ENCODED_ELT (x, i));
      return;
    case SYMBOL_REF:
      put_text (XSTR (x, 0));
      if (CONSTANT_POOL_ADDRESS_P (x))
        {
          put (get_pool_mode (x));
          put_node (get_pool_constant (x));
        }
      return;
    case MEM:
      put_node (XEXP (x, 0));
      put (MEM_ALIGN (x));
      put (MEM_ADDR_SPACE (x));
      return;
    default:
      return put_fields (x);
    }
}

// Nothing for a failure; or else a word, and then the insns up to END.
static void
put_insns (rtx_insn *first, rtx_insn *end = NULL)
{
  put (1);
  for (rtx_insn *insn = first; insn != end; insn = NEXT_INSN (insn))
    if (!NOTE_P (insn))
      put_node (insn);
}
