// A GCC plugin that stops cc1 in an empty function, just before the vregs pass, and answers requests there.
// Its standard output is a socket, which carries the requests too. The argument `function=NAME` makes it wait
// for that function, from which it can move on to a later one.
// With `survey=FILE` it answers nothing, and describes each function in that file.
// With `gimple=FILE` it answers nothing either, and exports GIMPLE; see export.h.
//
// cc1 itself only supervises. A forked worker answers, and jumps back to its loop after an internal error
// or a bad access. When a worker dies, loops or has made enough garbage, the next one starts from the
// untouched state and goes on with the same batch.

#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <type_traits>

#define INCLUDE_MEMORY
#include "gcc-plugin.h"
#include "plugin-version.h"

#include "backend.h"
#include "target.h"
#include "rtl.h"
#include "tree.h"
#include "memmodel.h"
#include "tm_p.h"
#include "stringpool.h"
#include "attribs.h"
#include "rtl-iter.h"
#include "insn-config.h"
#include "regs.h"
#include "emit-rtl.h"
#include "recog.h"
#include "diagnostic.h"
#include "explow.h"
#include "rtl-error.h"
#include "reload.h"
#include "output.h"
#include "varasm.h"
#include "predict.h"
#include "context.h"
#include "tree-pass.h"
#include "rtx-vector-builder.h"
#include "insn-codes.h"
#include "insn-attr.h"
#include "optabs.h"
#include "expmed.h"
#include "dojump.h"
#include "expr.h"
#include "cfghooks.h"
#include "gimple.h"
#include "gimple-iterator.h"
#include "gimple-pretty-print.h"
#include "ssa.h"
#include "tree-cfg.h"
#include "tree-ssa-live.h"
#include "tree-outof-ssa.h"
#include "value-query.h"
#include "cgraph.h"
#include "langhooks.h"
#include "internal-fn.h"
#include "toplev.h"
#include "fold-const.h"
#include "gimple-fold.h"

int plugin_is_GPL_compatible;

// Goes up as long as the worker is not stuck.
static volatile unsigned long progress;

#include "port-phase.h"
#include "wire.h"
#include "build-rtl.h"
#include "queries.h"
#include "tables.h"
#include "optabs-table.h"
#include "send-rtl.h"
#include "operations.h"
#include "requests.h"
#include "internal-error.h"
#include "batch.h"
#include "builtins.h"
#include "usage.h"
#include "port-facts.h"
#include "hooks.h"

enum request_tag
{
  QUERY, TIME_STAGE, CODES, MODES, OPTION_LAYOUT, MEMORY, INSN_DATA, REGISTERS, OPTIONS_ADDRESS, UNSPECS,
  OPTAB_NAMES, OPTAB_ENTRIES, TIME_LOOKUPS, EMIT, TIME_EMITTING, SHEET, HOOK, MOVE_ON
};

// Nothing collects a worker's garbage, which is some hundred bytes a query.
const unsigned long REQUESTS_PER_WORKER = 100000;
// Seconds of CPU time; a request is stopped after one or two such periods.
const int WATCH_PERIOD = 1;

static int connection;
static sigjmp_buf recovery;

static void
transfer (bool sending, void *buffer, size_t bytes)
{
  for (char *at = (char *) buffer; bytes;)
    {
      ssize_t count = sending ? write (connection, at, bytes) : read (connection, at, bytes);
      if (count < 0 && errno == EINTR)
        continue;
      if (count <= 0)
        {
          kill (getppid (), SIGKILL);
          _exit (0);
        }
      at += count;
      bytes -= count;
    }
}

static void
receive_batch ()
{
  word count;
  transfer (false, &count, sizeof count);
  transfer (false, shared->requests, count * sizeof (word));
  shared->request_at = 0;
  shared->request_end = count;
  shared->reply_start = 1;
  shared->reply_at = 2;
}

static void
send_replies ()
{
  shared->replies[0] = shared->reply_start - 1;
  transfer (true, shared->replies, shared->reply_start * sizeof (word));
  shared->request_end = shared->request_at = 0;
}

template <typename Context>
static void
on_internal_error (Context *, const char *format, va_list *arguments)
{
  begin_failure ();
  begin_text ();
  format_message (format, arguments, [] (const char *text, size_t length) { append_text (NULL, text, length); });
  end_text ();
  siglongjmp (recovery, INTERNAL_ERROR);
}

// GCC goes on after an error, and exits if it then meets an internal one. The first failure is the one that counts.
static void
on_early_exit (int, void *)
{
  if (!errorcount && !sorrycount)
    return;
  begin_failure ();
  finish_reply (DIAGNOSED);
  retire ();
}

static void
on_fault (int number)
{
  begin_failure ();
  put (number);
  siglongjmp (recovery, SIGNALLED);
}

static void
on_tick (int)
{
  static unsigned long seen = -1;
  if (seen == progress)
    {
      signal (SIGVTALRM, SIG_DFL);
      raise (SIGVTALRM);
    }
  seen = progress;
}

static void
catch_failures ()
{
  INTERNAL_ERROR_CALLBACK = on_internal_error;
  on_exit (on_early_exit, NULL);
  // A handler for stack overflow needs a stack of its own.
  static char handler_stack[1 << 16];
  stack_t stack = { handler_stack, 0, sizeof handler_stack };
  sigaltstack (&stack, NULL);
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK | SA_NODEFER;
  action.sa_handler = on_fault;
  for (int number : { SIGSEGV, SIGBUS, SIGFPE, SIGILL })
    sigaction (number, &action, NULL);
  signal (SIGABRT, SIG_DFL);
  signal (SIGVTALRM, on_tick);
  itimerval timer = { { WATCH_PERIOD, 0 }, { WATCH_PERIOD, 0 } };
  setitimer (ITIMER_VIRTUAL, &timer, NULL);
}

static void
note_next_function ()
{
  size_t length;
  const char *name = take_text (&length);
  snprintf (shared->next_function, sizeof shared->next_function, "%.*s", (int) length, name);
}

static void
answer_request ()
{
  cursor = shared->requests + shared->request_at;
  switch (take () >> 32)
    {
    case QUERY: return answer_query ();
    case TIME_STAGE: return time_stage ();
    case CODES: return put_codes ();
    case MODES: return put_modes ();
    case OPTION_LAYOUT: return put_option_layout ();
    case MEMORY: return put_memory ();
    case INSN_DATA: return put_insn_data ();
    case REGISTERS: return put_registers ();
    case UNSPECS: return put_unspecs ();
    case OPTIONS_ADDRESS: return put ((word) &global_options);
    case OPTAB_NAMES: return put_optab_names ();
    case OPTAB_ENTRIES: return put_optab_entries ();
    case TIME_LOOKUPS: return time_lookups ();
    case EMIT: answer_emitting (); return end_emitting ();
    case TIME_EMITTING: return time_emitting ();
    case SHEET: return put_sheet ();
    case HOOK: return call_hook ();
    case MOVE_ON: return note_next_function ();
    }
}

static void
work ()
{
  catch_failures ();
  // A jump out of a diagnostic leaves its lock, depth and counts behind. Their names change with each
  // release, so the whole context is put back.
  static char diagnostics[sizeof *global_dc];
  memcpy (diagnostics, (void *) global_dc, sizeof diagnostics);
  if (int failure = sigsetjmp (recovery, 0))
    {
      memcpy ((void *) global_dc, diagnostics, sizeof diagnostics);
      set_printing (false);
      reused_left = 0;
      while (in_sequence_p ())
        end_sequence ();
      end_emitting ();
      recog_data.insn = NULL;
      init_recog ();
      finish_reply ((reply_tag) failure);
    }
  for (;;)
    {
      while (shared->request_at < shared->request_end && !is_spoiled)
        {
          progress++;
          answer_request ();
          if (errorcount || sorrycount)
            {
              begin_failure ();
              siglongjmp (recovery, DIAGNOSED);
            }
          finish_reply (DONE);
        }
      if (shared->request_end && !is_spoiled)
        send_replies ();
      if (is_spoiled || *shared->next_function || (progress > REQUESTS_PER_WORKER && !is_timing))
        retire ();
      receive_batch ();
    }
}

static void
supervise ()
{
  for (;;)
    {
      shared->retired = false;
      pid_t worker = fork ();
      if (worker == 0)
        work ();
      int status;
      if (worker < 0 || waitpid (worker, &status, 0) < 0)
        _exit (1);
      if (*shared->next_function)
        _exit (0);
      if (shared->retired)
        continue;
      if (shared->request_at >= shared->request_end)
        _exit (1);
      begin_failure ();
      put (WIFSIGNALED (status) ? WTERMSIG (status) : WEXITSTATUS (status));
      finish_reply (!WIFSIGNALED (status) ? EXITED : WTERMSIG (status) == SIGVTALRM ? TIMED_OUT : SIGNALLED);
    }
}

static const char *chosen_function;
static FILE *survey;

static void
list_attributes (tree decl, const char *prefix)
{
  for (tree list : { DECL_ATTRIBUTES (decl), TYPE_ATTRIBUTES (TREE_TYPE (decl)) })
    for (; list; list = TREE_CHAIN (list))
      fprintf (survey, "\t%s%s", prefix, IDENTIFIER_POINTER (get_attribute_name (list)));
}

// A number that functions with the same options share; 0 for those of the command line.
static unsigned
own_options (tree decl)
{
  tree target = DECL_FUNCTION_SPECIFIC_TARGET (decl), optimization = DECL_FUNCTION_SPECIFIC_OPTIMIZATION (decl);
  if ((!target || target == target_option_default_node) && (!optimization || optimization == optimization_default_node))
    return 0;
  static struct { tree target, optimization; } *known;
  static unsigned count;
  for (unsigned number = count; number; number--)
    if (known[number - 1].target == target && known[number - 1].optimization == optimization)
      return number;
  known = (decltype (known)) xrealloc (known, (count + 1) * sizeof *known);
  known[count] = { target, optimization };
  return ++count;
}

// A line for the function: its name, the number of its own options if it has any, its attributes, and
// after `&` those of the symbols that it uses.
static void
describe (tree decl, const char *name)
{
  fprintf (survey, "%s\t", name);
  if (unsigned options = own_options (decl))
    fprintf (survey, "%u", options);
  list_attributes (decl, "");
  subrtx_iterator::array_type parts;
  for (rtx_insn *insn = get_insns (); insn; insn = NEXT_INSN (insn))
    if (NONDEBUG_INSN_P (insn))
      FOR_EACH_SUBRTX (part, parts, PATTERN (insn), ALL)
        if (*part && SYMBOL_REF_P (*part) && SYMBOL_REF_DECL (*part) && DECL_P (SYMBOL_REF_DECL (*part)))
          list_attributes (SYMBOL_REF_DECL (*part), "&");
  fputc ('\n', survey);
}

static void
map_batch ()
{
  void *memory = mmap (NULL, sizeof (batch), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    fatal_error (UNKNOWN_LOCATION, "no memory for the server: %m");
  shared = (batch *) memory;
}

// Lets a child serve the function, so that this process can go on compiling. Returns whether this is the child.
static bool
branch_off ()
{
  pid_t child = fork ();
  if (child == 0)
    return true;
  if (child < 0 || waitpid (child, NULL, 0) < 0 || !*shared->next_function)
    _exit (1);
  chosen_function = xstrdup (shared->next_function);
  munmap (shared, sizeof (batch));
  return false;
}

#include "export.h"

static const pass_data server_pass_data = { RTL_PASS, "*insnfuzz", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0 };

struct server_pass : rtl_opt_pass
{
  server_pass () : rtl_opt_pass (server_pass_data, g) {}

  unsigned
  execute (function *fun) override
  {
    const char *name = IDENTIFIER_POINTER (DECL_ASSEMBLER_NAME (fun->decl));
    if (survey)
      describe (fun->decl, name);
    if (survey || image_file || (chosen_function && strcmp (name, chosen_function)))
      return 0;

    map_batch ();
    if (chosen_function && !branch_off ())
      return 0;
    shared->icode = -1;
    prepare_queries ();
    prepare_requests ();

    // From here on, what GCC prints is the noise of failures that the replies describe.
    connection = dup (STDOUT_FILENO);
    int null = open ("/dev/null", O_WRONLY);
    dup2 (null, STDOUT_FILENO);
    dup2 (null, STDERR_FILENO);
    supervise ();
    return 0;
  }
};

int
plugin_init (plugin_name_args *plugin, plugin_gcc_version *version)
{
  if (strcmp (version->basever, gcc_version.basever))
    return 1;
  // With one of these, the file is compiled and nothing is served.
  bool compiles = false;
  for (plugin_argument *argument = plugin->argv; argument < plugin->argv + plugin->argc; argument++)
    for (auto &job : { std::make_pair ("batch", survivor::start), std::make_pair ("declared", declared::start),
                       std::make_pair ("usage", usage::start) })
      if (!strcmp (argument->key, job.first) && !(compiles = job.second (plugin->base_name, argument->value)))
        return 1;
  if (compiles)
    return 0;
  for (plugin_argument *argument = plugin->argv; argument < plugin->argv + plugin->argc; argument++)
    if (!strcmp (argument->key, "function"))
      chosen_function = argument->value;
    else if (!strcmp (argument->key, "before"))
      export_pass = argument->value;
    else if (!strcmp (argument->key, "simplify"))
      simplifies = true;
    else if (!strcmp (argument->key, "stop"))
      stops_after_expand = true;
    else if (!((strcmp (argument->key, "gimple") ? survey : image_file) = fopen (argument->value, "w")))
      return 1;
  if (image_file)
    start_export (plugin->base_name);
  register_pass_info pass = { new server_pass, "vregs", 1, PASS_POS_INSERT_BEFORE };
  register_callback (plugin->base_name, PLUGIN_PASS_MANAGER_SETUP, NULL, &pass);
  return 0;
}
