// cc1's own tables, as src/server/tables.rs and src/snapshot.rs read them.

static void
put_codes ()
{
  put (NUM_RTX_CODE);
  for (int code = 0; code < NUM_RTX_CODE; code++)
    {
      put_text (GET_RTX_NAME (code));
      put_text (GET_RTX_FORMAT (code));
    }
}

static void
put_names (const char *const *names, int count)
{
  put (count);
  for (int i = 0; i < count; i++)
    put_text (names[i]);
}

// The names of the numbers in an unspec, then of those in an unspec_volatile.
static void
put_unspecs ()
{
#if NUM_UNSPEC_VALUES > 0
  put_names (unspec_strings, NUM_UNSPEC_VALUES);
#else
  put (0);
#endif
#if NUM_UNSPECV_VALUES > 0
  put_names (unspecv_strings, NUM_UNSPECV_VALUES);
#else
  put (0);
#endif
}

static void
put_poly (poly_int64 value)
{
  put (value.coeffs[0]);
  put (NUM_POLY_INT_COEFFS > 1 ? value.coeffs[NUM_POLY_INT_COEFFS - 1] : 0);
}

static void
put_modes ()
{
#include "mode-classes.def"
#define DEF_MODE_CLASS(NAME) #NAME
  static const char *const class_names[] = { MODE_CLASSES };
#undef DEF_MODE_CLASS
  put (NUM_MACHINE_MODES);
  for (int i = 0; i < NUM_MACHINE_MODES; i++)
    {
      machine_mode mode = (machine_mode) i;
      put_text (GET_MODE_NAME (mode));
      put_text (class_names[GET_MODE_CLASS (mode)]);
      put_poly (GET_MODE_SIZE (mode));
      put_poly (GET_MODE_PRECISION (mode));
      put_poly (GET_MODE_NUNITS (mode));
      put (mode_inner[i]);
      put (mode_wider[i]);
      put (GET_MODE_ALIGNMENT (mode));
      const real_format *format = SCALAR_FLOAT_MODE_P (mode) ? REAL_MODE_FORMAT (mode) : NULL;
      put_text (format ? format->name : NULL);
    }
}

enum option_kind { UNSIGNED_OPTION, SIGNED_OPTION, TEXT_OPTION, OTHER_OPTION };

template <typename T>
constexpr option_kind
kind_of ()
{
  if constexpr (std::is_enum<T>::value)
    return kind_of<typename std::underlying_type<T>::type> ();
  else if constexpr (std::is_integral<T>::value)
    return std::is_signed<T>::value ? SIGNED_OPTION : UNSIGNED_OPTION;
  else
    return std::is_same<T, const char *>::value ? TEXT_OPTION : OTHER_OPTION;
}

static void
put_option_layout ()
{
  static const struct { const char *name; size_t offset, size; option_kind kind; } fields[] = {
#define OPTION(NAME) \
  { #NAME, offsetof (gcc_options, x_##NAME), sizeof (gcc_options::x_##NAME), \
    kind_of<decltype (gcc_options::x_##NAME)> () },
#include "option-names.h"
#undef OPTION
  };
  put (ARRAY_SIZE (fields));
  for (auto &field : fields)
    {
      put_text (field.name);
      put (field.offset);
      put (field.size);
      put (field.kind);
    }
}

// A bad address fails like any other request.
static void
put_memory ()
{
  const char *address = (const char *) take ();
  word size = take ();
  put_bytes (address, size ? size : strnlen (address, 4096));
}

static void
put_insn_data ()
{
  put (NUM_INSN_CODES);
  for (unsigned icode = 0; icode < NUM_INSN_CODES; icode++)
    {
      const insn_data_d &insn = insn_data[icode];
      put_text (insn.name);
      put (insn.n_alternatives);
      put (insn.n_operands);
      for (int i = 0; i < insn.n_operands; i++)
        {
          put ((word) insn.operand[i].predicate);
          put_text (insn.operand[i].constraint);
          put (insn.operand[i].mode);
        }
      put (insn.output_format);
      if (insn.output_format == INSN_OUTPUT_FORMAT_SINGLE)
        put_text (insn.output.single);
      if (insn.output_format == INSN_OUTPUT_FORMAT_MULTI)
        for (int i = 0; i < MAX (insn.n_alternatives, 1); i++)
          put_text (insn.output.multi[i]);
    }
}

static void
put_registers ()
{
  put_names (reg_class_names, N_REG_CLASSES);
  put (NUM_MACHINE_MODES);
  put (FIRST_PSEUDO_REGISTER);
  for (unsigned regno = 0; regno < FIRST_PSEUDO_REGISTER; regno++)
    {
      put_text (reg_names[regno]);
      put (fixed_regs[regno]);
      put (REGNO_REG_CLASS (regno));
      for (int i = 0; i < N_REG_CLASSES; i++)
        put (TEST_HARD_REG_BIT (reg_class_contents[i], regno));
      for (int i = 0; i < NUM_MACHINE_MODES; i++)
        {
          put (hard_regno_nregs (regno, (machine_mode) i));
          put (targetm.hard_regno_mode_ok (regno, (machine_mode) i));
        }
    }
}
