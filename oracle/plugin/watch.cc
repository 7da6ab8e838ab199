// A plugin that watches one failing compilation: who made an insn, which passes changed it, and where the
// compiler was when it gave up.  It writes lines of tab-separated fields, which oracle/src/watch.rs reads.
//
// No plugin event fires when an insn is made.  So the page that holds the counter of insn uids is
// write-protected, each write to it is stepped over, and the stack is taken when the counter passes the uid.

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "gcc-plugin.h"
#include "backend.h"
#include "target.h"
#include "rtl.h"
#include "tree.h"
#include "memmodel.h"
#include "emit-rtl.h"
#include "insn-config.h"
#include "recog.h"
#include "output.h"
#include "tree-pass.h"
#include "diagnostic-core.h"

int plugin_is_GPL_compatible;

static const long PAGE = 4096, TRAP_FLAG = 0x100;
static const unsigned char BREAKPOINT = 0xcc;
// How many insns are shown for an insn argument: the window of a peephole.
static const int WINDOW = 6;

static FILE *out;
static char *load_bias;
static void *(*enclosing_function) (void *);
static struct sigaction own_handler;

static int wanted_uid;
static const char *wanted_function = "";
static const char *pass_name = "";
static bool in_wanted_function, is_protected;

// The layout of gcc_target, with members that report which function the real one holds there.
namespace mirror {
static char *start;
struct hook
{
  void *function;
  hook (const char *name)
  {
    char *real = *(char **) ((char *) &targetm + ((char *) this - start));
    if (real)
      fprintf (out, "hook\t%lx\t%s\n", (long) (real - load_bias), name);
  }
};
#undef DEFHOOK
#undef DEFHOOK_UNDOC
#undef DEFHOOKPOD
#undef HOOKSTRUCT
#define DEFHOOK(NAME, DOC, TYPE, PARAMS, INIT) hook NAME = hook (HOOK_PREFIX #NAME);
#define DEFHOOK_UNDOC DEFHOOK
#define DEFHOOKPOD(NAME, DOC, TYPE, INIT) TYPE NAME;
#define HOOKSTRUCT(FRAGMENT) FRAGMENT
#include "target.def"
}

// On one line, in memory that the caller frees.
static char *
rtl_text (const_rtx x)
{
  char *text;
  size_t size;
  FILE *stream = open_memstream (&text, &size);
  print_rtl_single (stream, x);
  fclose (stream);
  for (char *c = text; *c; c++)
    if (*c == '\n' || *c == '\t')
      *c = ' ';
  return text;
}

static void
put_rtl (FILE *stream, const_rtx x)
{
  char *text = rtl_text (x);
  fputs (text, stream);
  free (text);
}

struct breakpoint
{
  unsigned char *at, original;
  bool is_lifted;

  void set (void *address)
  {
    at = (unsigned char *) address;
    mprotect ((void *) ((long) at & -PAGE), PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    original = *at;
    *at = BREAKPOINT;
  }

  // If this is the breakpoint that was hit, lets the instruction under it run.
  bool lift (greg_t *registers)
  {
    if (!at || is_lifted || registers[REG_RIP] != (greg_t) at + 1)
      return false;
    *at = original;
    registers[REG_RIP]--;
    registers[REG_EFL] |= TRAP_FLAG;
    return is_lifted = true;
  }

  void restore ()
  {
    if (is_lifted)
      *at = BREAKPOINT;
    is_lifted = false;
  }
};

static breakpoint at_failure, at_caller;

// A letter for each parameter of the function at at_caller: r for an rtx, I for an insn, i for anything else.
static const char *signature = "";

// The calls of that function that may still be running, the innermost last.
static struct { void **stack, *return_address; char *arguments; } calls[64];
static int call_count;

static void
note_call (greg_t *registers)
{
  void **stack = (void **) registers[REG_RSP];
  while (call_count && (calls[call_count - 1].stack <= stack || call_count == ARRAY_SIZE (calls)))
    free (calls[--call_count].arguments);
  static const int in_registers[] = { REG_RDI, REG_RSI, REG_RDX, REG_RCX, REG_R8, REG_R9 };
  size_t size;
  FILE *stream = open_memstream (&calls[call_count].arguments, &size);
  for (int n = 0; signature[n]; n++)
    {
      long word = n < 6 ? registers[in_registers[n]] : (long) stack[n - 5];
      fputc ('\t', stream);
      if (signature[n] == 'i')
	fprintf (stream, "%ld", word);
      else if (signature[n] == 'r' || !word)
	put_rtl (stream, (rtx) word);
      else
	{
	  rtx_insn *insn = (rtx_insn *) word;
	  for (int shown = 0; insn && INSN_P (insn) && shown < WINDOW; shown++)
	    {
	      put_rtl (stream, insn);
	      insn = next_nonnote_nondebug_insn (insn);
	    }
	}
    }
  fclose (stream);
  calls[call_count].stack = stack;
  calls[call_count++].return_address = *stack;
}

static void
report_stack (const char *event)
{
  void *frames[128];
  int count = backtrace (frames, ARRAY_SIZE (frames));
  Dl_info program, holder;
  dladdr (&targetm, &program);
  fprintf (out, "%s\t%s", event, pass_name);
  for (int n = 0; n < count; n++)
    if (dladdr (frames[n], &holder) && holder.dli_fbase == program.dli_fbase)
      if (char *start = enclosing_function ? (char *) enclosing_function (frames[n]) : (char *) frames[n])
	fprintf (out, "\t%lx", (long) (start - load_bias));
  fputc ('\n', out);
  for (int call = call_count - 1; call >= 0; call--)
    for (int n = 0; n < count; n++)
      if (frames[n] == calls[call].return_address && *calls[call].stack == frames[n])
	{
	  fprintf (out, "arguments%s\n", calls[call].arguments);
	  return;
	}
}

static void
protect_counter (bool on)
{
  mprotect ((void *) ((long) &crtl->emit.x_cur_insn_uid & -PAGE), PAGE, on ? PROT_READ : PROT_READ | PROT_WRITE);
}

static void
on_fault (int signal, siginfo_t *info, void *context)
{
  if (is_protected && ((long) info->si_addr & -PAGE) == ((long) &crtl->emit.x_cur_insn_uid & -PAGE))
    {
      protect_counter (false);
      ((ucontext_t *) context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
    }
  else
    // The access is made again, and GCC reports it as it would have.
    sigaction (signal, &own_handler, NULL);
}

static void
on_trap (int, siginfo_t *info, void *context)
{
  greg_t *registers = ((ucontext_t *) context)->uc_mcontext.gregs;
  bool is_step = info->si_code == TRAP_TRACE;
  protect_counter (false);
  if (is_step)
    {
      registers[REG_EFL] &= ~TRAP_FLAG;
      at_caller.restore ();
      if (is_protected && crtl->emit.x_cur_insn_uid > wanted_uid)
	{
	  is_protected = false;
	  report_stack ("born");
	}
    }
  else if (at_caller.lift (registers))
    {
      if (in_wanted_function)
	note_call (registers);
    }
  else if (at_failure.lift (registers))
    {
      is_protected = false;
      report_stack ("failed");
      if (cfun && in_wanted_function)
	for (rtx_insn *insn = get_topmost_sequence ()->first; insn; insn = NEXT_INSN (insn))
	  if (INSN_P (insn) && INSN_CODE (insn) >= 0 && get_insn_name (INSN_CODE (insn)))
	    fprintf (out, "uses\t%s\n", get_insn_name (INSN_CODE (insn)));
      if (const rtx_insn *insn = this_is_asm_operands ? this_is_asm_operands : current_output_insn)
	{
	  fputs ("printing\t", out);
	  put_rtl (out, insn);
	  fputc ('\n', out);
	}
    }
  protect_counter (is_protected);
}

// The log names a function as the source does.  Constructors and operators have other names here.
static bool
is_wanted (tree decl)
{
  const char *name = DECL_NAME (decl) ? IDENTIFIER_POINTER (DECL_NAME (decl)) : "";
  char *stem = xstrndup (name, strcspn (name, ". "));
  bool is_named = strstr (wanted_function, stem);
  free (stem);
  return is_named || !*wanted_function || name[0] == '_' || !strncmp (name, "operator", 8);
}

// Reports the insn if the pass that has just run made or changed its pattern.
static void
report_version ()
{
  static char *last;
  for (rtx_insn *insn = get_insns (); insn; insn = NEXT_INSN (insn))
    if (INSN_UID (insn) == wanted_uid && INSN_P (insn))
      {
	char *text = rtl_text (PATTERN (insn));
	if (!last || strcmp (last, text))
	  fprintf (out, "version\t%s\t%s\n", pass_name, text);
	free (last);
	last = text;
      }
}

static void
before_pass (void *data, void *)
{
  opt_pass *pass = (opt_pass *) data;
  static int current = -1;
  protect_counter (is_protected = false);
  if (cfun && pass->type == RTL_PASS)
    {
      if (current != cfun->funcdef_no)
	{
	  current = cfun->funcdef_no;
	  in_wanted_function = is_wanted (cfun->decl);
	  fputs ("function\n", out);
	}
      else if (in_wanted_function)
	report_version ();
      is_protected = in_wanted_function && crtl->emit.x_cur_insn_uid <= wanted_uid;
    }
  pass_name = pass->name ? pass->name : "";
  protect_counter (is_protected);
}

// Processes of one link share the file, so each keeps its report until it knows that it has failed.
static char *report, *report_path;
static size_t report_size;

__attribute__ ((destructor)) static void
save_report ()
{
  protect_counter (is_protected = false);
  fflush (out);
  if (FILE *file = at_failure.is_lifted ? fopen (report_path, "wx") : NULL)
    {
      fwrite (report, 1, report_size, file);
      fclose (file);
    }
}

int
plugin_init (plugin_name_args *info, plugin_gcc_version *)
{
  out = open_memstream (&report, &report_size);
  load_bias = (char *) _r_debug.r_map->l_addr;
  for (int n = 0; n < info->argc; n++)
    {
      const char *key = info->argv[n].key, *value = info->argv[n].value ? info->argv[n].value : "";
      if (!strcmp (key, "out"))
	report_path = xstrdup (value);
      else if (!strcmp (key, "uid"))
	wanted_uid = atoi (value);
      else if (!strcmp (key, "function"))
	wanted_function = value;
      else if (!strcmp (key, "signature"))
	signature = value;
      else if (!strcmp (key, "caller"))
	at_caller.set (load_bias + strtoul (value, NULL, 16));
    }
  char program[PATH_MAX] = {};
  readlink ("/proc/self/exe", program, sizeof program - 1);
  fprintf (out, "program\t%s\n", program);
  static_assert (sizeof (mirror::gcc_target) == sizeof targetm, "the mirror has the layout of targetm");
  mirror::start = (char *) xmalloc (sizeof targetm);
  new (mirror::start) mirror::gcc_target;

  // The first backtrace loads the unwinder, which a signal handler must not do.
  void *frame;
  backtrace (&frame, 1);
  if (void *unwinder = dlopen ("libgcc_s.so.1", RTLD_NOW))
    enclosing_function = (void *(*) (void *)) dlsym (unwinder, "_Unwind_FindEnclosingFunction");

  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  action.sa_sigaction = on_fault;
  sigaction (SIGSEGV, &action, &own_handler);
  action.sa_sigaction = on_trap;
  sigaction (SIGTRAP, &action, NULL);
  at_failure.set ((void *) (void (*) (const char *, ...)) internal_error);
  register_callback (info->base_name, PLUGIN_PASS_EXECUTION, before_pass, NULL);
  return 0;
}
