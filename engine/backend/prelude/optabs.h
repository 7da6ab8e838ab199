/* The part of insn-opinit.h that is the same for every port.  */

typedef optab_tag optab, convert_optab, direct_optab;

struct optab_libcall_d
{
  const char *libcall_basename;
  char libcall_suffix;
  void (*libcall_gen) (optab, const char *, char, machine_mode);
};

struct convert_optab_libcall_d
{
  const char *libcall_basename;
  void (*libcall_gen) (convert_optab, const char *, machine_mode, machine_mode);
};

#define GEN_FCN(CODE) (insn_data[CODE].genfun)
#define init_all_optabs(TABLE) ((void) 0)

inline optab code_to_optab (rtx_code code) { return (optab) __code_optabs[code]; }
inline rtx_code optab_to_code (optab op) { return (rtx_code) __optab_codes[op]; }

inline insn_code optab_handler (optab op, machine_mode mode) { return __optab_handler (op, mode, E_VOIDmode); }
inline insn_code direct_optab_handler (optab op, machine_mode mode) { return __optab_handler (op, mode, E_VOIDmode); }
inline insn_code convert_optab_handler (optab op, machine_mode to, machine_mode from) { return __optab_handler (op, to, from); }
