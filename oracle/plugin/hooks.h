// Tables of facts, and calls of target hooks. src/server/facts.rs is the other end.

static void
put_sheet ()
{
  int fact = take (), subject = take (), rows = take (), columns = take ();
  enter_phase (false);
  for (int row = 0; row < rows; row++, progress++)
    for (int column = 0; column < columns; column++)
      if (long value = insnfuzz_fact (fact, subject, row, column))
        {
          put (row);
          put (column);
          put (value);
        }
}

// A twin of `targetm` whose members list themselves, which gives each hook's offset by its name.
struct listed_hook { const char *prefix, *name; const void *address; };
static listed_hook listed_hooks[2000];
static size_t hook_count;

template <typename T>
struct listed
{
  listed (const char *prefix, const char *name) { listed_hooks[hook_count++] = { prefix, name, this }; }
  typename std::remove_const<T>::type member;
};

#undef HOOK_VECTOR_1
#undef HOOKSTRUCT
#undef DEFHOOKPOD
#undef DEFHOOK
#undef DEFHOOK_UNDOC
#define DEFHOOKPOD(NAME, DOC, TYPE, INIT) listed<TYPE> NAME { HOOK_PREFIX, #NAME };
#define DEFHOOK(NAME, DOC, TYPE, PARAMS, INIT) listed<void *> NAME { HOOK_PREFIX, #NAME };
#define DEFHOOK_UNDOC DEFHOOK
#define HOOKSTRUCT(FRAGMENT) FRAGMENT
namespace twin
{
#include "target.def"
gcc_target hooks;
}
static_assert (sizeof twin::hooks == sizeof targetm, "the twin has the layout of targetm");

// Every argument that is sent travels in one integer register of the host, or in two for a `poly_int` with two
// coefficients, and so do the results. One type of function therefore serves for all hooks.
typedef word (*any_hook) (word, word, word, word, word, word, word, word, word, word);

static any_hook
take_hook ()
{
  size_t length;
  const char *wanted = take_text (&length);
  for (const listed_hook *hook = listed_hooks; hook < listed_hooks + hook_count; hook++)
    {
      size_t start = strlen (hook->prefix);
      if (start + strlen (hook->name) == length && !strncmp (wanted, hook->prefix, start)
          && !strncasecmp (wanted + start, hook->name, length - start))
        return *(any_hook *) ((char *) &targetm + ((const char *) hook->address - (const char *) &twin::hooks));
    }
  return NULL;
}

enum argument_kind { NUMBER_ARGUMENT, POLY_ARGUMENT, RTX_ARGUMENT, PLACE_ARGUMENT };

// An empty reply says that there is no such hook.
static void
call_hook ()
{
  any_hook hook = take_hook ();
  enter_phase (take ());
  word a[12] = {}, places[10][8] = {};
  int used = 0, place_count = 0;
  for (word count = take (); count && used < 10; count--)
    switch (take ())
      {
      case NUMBER_ARGUMENT: a[used++] = take (); break;
      case POLY_ARGUMENT: a[used] = take (), used += NUM_POLY_INT_COEFFS; break;
      case PLACE_ARGUMENT: a[used++] = (word) places[place_count++]; break;
      case RTX_ARGUMENT:
        nodes.truncate (0);
        rtx x = read_node ();
        if (x && INSN_P (x))
          BLOCK_FOR_INSN (BB_HEAD (lone_block) = BB_END (lone_block) = (rtx_insn *) x) = lone_block;
        a[used++] = (word) x;
      }
  if (!hook)
    return;
  recog_data.insn = NULL;
  put (hook (a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]));
  for (int i = 0; i < place_count; i++)
    put (places[i][0]);
}
