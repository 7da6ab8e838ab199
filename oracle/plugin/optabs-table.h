// cc1's optabs, as src/server/requests.rs reads them.

#define OPTAB_CL(NAME, PATTERN, CODE, ...) { #NAME, NAME, CODE },
#define OPTAB_NL(NAME, PATTERN, CODE, ...) { #NAME, NAME, CODE },
#define OPTAB_VL(NAME, PATTERN, CODE, ...) { #NAME, NAME, CODE },
#define OPTAB_NC(NAME, PATTERN, CODE) { #NAME, NAME, CODE },
#define OPTAB_VC(NAME, PATTERN, CODE) { #NAME, NAME, CODE },
#define OPTAB_DC(NAME, PATTERN, CODE) { #NAME, NAME, CODE },
#define OPTAB_CD(NAME, PATTERN) { #NAME, NAME, UNKNOWN },
#define OPTAB_D(NAME, PATTERN) { #NAME, NAME, UNKNOWN },
#define OPTAB_CX(...)
#define OPTAB_NX(...)
#define OPTAB_VX(...)

// Requests name an optab by its place here.
static const struct { const char *name; optab tag; rtx_code code; } known_optabs[] = {
#include "optabs.def"
};

static void
put_optab_names ()
{
  put (ARRAY_SIZE (known_optabs));
  for (auto &known : known_optabs)
    {
      // With a numbering that is slightly off, every answer would look right and be about another optab.
      if (optab_to_code_[known.tag] != known.code)
        internal_error ("optabs.def does not give the number that cc1 has for %s", known.name);
      put_text (known.name);
    }
}

static inline insn_code
find_handler (optab tag, machine_mode first, machine_mode second)
{
  return convert_optab_p (tag) ? convert_optab_handler (tag, first, second) : optab_handler (tag, first);
}

// Every entry that has a pattern or a library function.
static void
put_optab_entries ()
{
  for (word index = 0; index < ARRAY_SIZE (known_optabs); index++, progress++)
    {
      optab tag = known_optabs[index].tag;
      bool converts = convert_optab_p (tag);
      for (word first = 0; first < NUM_MACHINE_MODES; first++)
        for (word second = 0; second < (converts ? NUM_MACHINE_MODES : 1); second++)
          {
            machine_mode a = (machine_mode) first, b = (machine_mode) second;
            insn_code icode = find_handler (tag, a, b);
            rtx function = converts ? convert_optab_libfunc (tag, a, b) : optab_libfunc (tag, a);
            if (icode == CODE_FOR_nothing && !function)
              continue;
            put (index | first << 16 | second << 32);
            put (icode);
            put_text (function ? XSTR (function, 0) : NULL);
          }
    }
}

// Replies with the nanoseconds that some rounds of some lookups take.
static void
time_lookups ()
{
  word rounds = take (), count = take ();
  word start = nanoseconds (CLOCK_THREAD_CPUTIME_ID);
  for (; rounds--; progress++)
    for (const word *key = cursor; key < cursor + count; key++)
      find_handler (known_optabs[*key & 0xffff].tag, (machine_mode) (*key >> 16 & 0xffff), (machine_mode) (*key >> 32));
  put (nanoseconds (CLOCK_THREAD_CPUTIME_ID) - start);
}
