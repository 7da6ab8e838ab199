// Compiles a file of independent functions so that one that fails costs only itself.
//
// A function with an error is dropped and the error forgotten. cc1 forks after parsing and again before it
// expands the first function; when the child dies, the parent drops what is done and forks again.
// Standard error gets a line `@ NAME` before each function's messages, and `@refused NAME` for an error.

namespace survivor {

// The last function of the file.
const char *const SENTINEL = "insnfuzz_end";
const int MAX_FUNCTIONS = 1 << 16;
const int SECONDS_PER_FUNCTION = 3;

static struct journal
{
  // The functions that are compiled or that failed. Forks agree on addresses.
  tree finished[MAX_FUNCTIONS];
  int count;
  tree current;
  long assembly_bytes;
} *notes;

static void
finish (tree function)
{
  if (notes->count < MAX_FUNCTIONS)
    notes->finished[notes->count++] = function;
  notes->current = NULL_TREE;
}

static void
drop (tree function)
{
  if (cgraph_node *node = cgraph_node::get (function))
    node->remove ();
}

static void
keep_assembly ()
{
  fflush (asm_out_file);
  notes->assembly_bytes = lseek (fileno (asm_out_file), 0, SEEK_CUR);
}

static void
announce (const char *mark, tree function)
{
  fprintf (stderr, "\n@%s %s\n", mark, IDENTIFIER_POINTER (DECL_NAME (function)));
}

// Returns only in a child.
static void
checkpoint ()
{
  keep_assembly ();
  for (int dropped = notes->count;;)
    {
      pid_t child = fork ();
      if (child == 0)
        return;
      int status;
      if (child < 0 || waitpid (child, &status, 0) < 0)
        _exit (1);
      if (!notes->current)
        _exit (status != 0);
      if (WIFSIGNALED (status) && WTERMSIG (status) == SIGVTALRM)
        announce ("slow", notes->current);
      else if (WIFSIGNALED (status))
        fprintf (stderr, "cc1: internal compiler error: %s signal terminated program cc1\n",
                 strsignal (WTERMSIG (status)));
      finish (notes->current);
      while (dropped < notes->count)
        drop (notes->finished[dropped++]);
      if (ftruncate (fileno (asm_out_file), notes->assembly_bytes) || fseek (asm_out_file, 0, SEEK_END))
        _exit (1);
    }
}

// Says what GCC would, but with the names of exported functions for a backtrace: GCC's own takes 0.1 s.
template <typename Context>
static void
on_internal_error (Context *, const char *format, va_list *arguments)
{
  if (current_function_decl)
    announce (errorcount || sorrycount ? "refused" : "", notes->current = current_function_decl);
  if (current_pass)
    fprintf (stderr, "during %s pass: %s\n", current_pass->type == RTL_PASS ? "RTL" : "GIMPLE", current_pass->name);
  fputs ("cc1: internal compiler error: ", stderr);
  format_message (format, arguments, [] (const char *text, size_t length) { fwrite (text, 1, length, stderr); });
  fputc ('\n', stderr);
  void *frames[64];
  Dl_info place;
  for (int i = 0, count = backtrace (frames, ARRAY_SIZE (frames)); i < count; i++)
    // A call that does not return may be the last instruction of its function.
    if (dladdr ((char *) frames[i] - 1, &place) && place.dli_sname)
      fprintf (stderr, "@frame %s\n", place.dli_sname);
  _exit (1);
}

static bool
forget_errors (tree function)
{
  bool failed = errorcount || sorrycount;
  errorcount = sorrycount = 0;
  if (failed)
    announce ("refused", function);
  return failed;
}

static void
on_parsed (void *function, void *)
{
  tree decl = (tree) function;
  if (!decl || !DECL_P (decl))
    return;
  if (forget_errors (decl))
    drop (decl);
  if (id_equal (DECL_NAME (decl), SENTINEL))
    checkpoint ();
}

static void
before_expansion (void *, void *)
{
  errorcount = sorrycount = 0;
  // Each child would do this again.
  initialize_rtl ();
  checkpoint ();
}

static void
start_function (void *, void *)
{
  announce ("", notes->current = current_function_decl);
  itimerval timer = { { 0, 0 }, { SECONDS_PER_FUNCTION, 0 } };
  setitimer (ITIMER_VIRTUAL, &timer, NULL);
}

static void
end_function (void *, void *)
{
  if (forget_errors (notes->current))
    TREE_ASM_WRITTEN (notes->current) = 1;
  keep_assembly ();
  finish (notes->current);
}

// An error in an early pass would stop the whole file.
static void
before_pass (void *, void *)
{
  if (!notes->current && current_function_decl && (errorcount || sorrycount))
    {
      announce ("refused", notes->current = current_function_decl);
      _exit (1);
    }
}

static bool
start (const char *plugin, const char *)
{
  notes = (journal *) mmap (NULL, sizeof *notes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  INTERNAL_ERROR_CALLBACK = on_internal_error;
  // The first backtrace loads a library.
  void *frame;
  backtrace (&frame, 1);
  register_callback (plugin, PLUGIN_FINISH_PARSE_FUNCTION, on_parsed, NULL);
  register_callback (plugin, PLUGIN_PASS_EXECUTION, before_pass, NULL);
  register_callback (plugin, PLUGIN_ALL_IPA_PASSES_END, before_expansion, NULL);
  register_callback (plugin, PLUGIN_ALL_PASSES_START, start_function, NULL);
  register_callback (plugin, PLUGIN_ALL_PASSES_END, end_function, NULL);
  return notes != MAP_FAILED;
}

}
