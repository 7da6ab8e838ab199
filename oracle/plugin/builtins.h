// Lists the types of the file's functions that have no error, and at the last one every built-in function that
// C can call there. src/builtins.rs reads the lines.

// Only the front ends of the C family have this.
extern tree identifier_global_value (tree) __attribute__ ((weak));

namespace declared {

static FILE *file;
static hash_map<tree, int> *numbers;

static const char *
usable_name (tree type)
{
  tree name = TYPE_IDENTIFIER (type);
  if (!name)
    return "";
  tree decl = identifier_global_value (name);
  bool is_scalar = INTEGRAL_TYPE_P (type) || SCALAR_FLOAT_TYPE_P (type);
  return is_scalar || (decl && TREE_CODE (decl) == TYPE_DECL) ? IDENTIFIER_POINTER (name) : "";
}

// Lists a type after those that it is made of, and returns its place among the types.
static int
number (tree type)
{
  if (int *known = numbers->get (type))
    return *known;
  // A tuple of vectors may have its name only as a typedef.
  tree named = *usable_name (TYPE_MAIN_VARIANT (type)) ? TYPE_MAIN_VARIANT (type) : type;
  unsigned HOST_WIDE_INT size = 0;
  int inner = 0;
  const char *kind = "other";
  if (VOID_TYPE_P (type))
    kind = "void";
  else if (POINTER_TYPE_P (type))
    kind = "pointer", inner = number (TREE_TYPE (type));
  else if (INTEGRAL_TYPE_P (type) || SCALAR_FLOAT_TYPE_P (type))
    kind = SCALAR_FLOAT_TYPE_P (type) ? "float" : TYPE_UNSIGNED (type) ? "unsigned" : "signed";
  else if (VECTOR_TYPE_P (type) && TYPE_VECTOR_SUBPARTS (type).is_constant (&size) && !VECTOR_BOOLEAN_TYPE_P (type)
           && (!*usable_name (named) || !TYPE_INDIVISIBLE_P (type)))
    kind = "vector", inner = number (TREE_TYPE (type));
  else
    size = 0;
  if (INTEGRAL_TYPE_P (type) || SCALAR_FLOAT_TYPE_P (type))
    size = SCALAR_FLOAT_TYPE_P (type) ? TREE_INT_CST_LOW (TYPE_SIZE (type)) : TYPE_PRECISION (type);
  const char *name = TREE_CODE (type) == ENUMERAL_TYPE ? "int" : usable_name (named);
  fprintf (file, "type\t%s\t%s\t%s\t%lu\t%d\n", kind, name, GET_MODE_NAME (TYPE_MODE (type)), size, inner);
  int next = numbers->elements ();
  numbers->put (type, next);
  return next;
}

static void
list (const char *kind, tree decl)
{
  tree signature = TREE_TYPE (decl);
  if (!prototype_p (signature) || stdarg_p (signature))
    return;
  auto_vec<int> types;
  types.safe_push (number (TREE_TYPE (signature)));
  for (tree parameter = TYPE_ARG_TYPES (signature); parameter && parameter != void_list_node;
       parameter = TREE_CHAIN (parameter))
    types.safe_push (number (TREE_VALUE (parameter)));
  fprintf (file, "%s\t%s", kind, IDENTIFIER_POINTER (DECL_NAME (decl)));
  for (int type : types)
    fprintf (file, "\t%d", type);
  fputc ('\n', file);
}

static void
on_parsed (void *function, void *)
{
  tree decl = (tree) function;
  if (!errorcount && !sorrycount)
    list ("function", decl);
  errorcount = sorrycount = 0;
  if (!id_equal (DECL_NAME (decl), survivor::SENTINEL))
    return;
  for (unsigned slot = 0; slot < ident_hash->nslots; slot++)
    if (hashnode node = ident_hash->entries[slot])
      {
        tree builtin = identifier_global_value (HT_IDENT_TO_GCC_IDENT (node));
        if (builtin && TREE_CODE (builtin) == FUNCTION_DECL && fndecl_built_in_p (builtin))
          list (fndecl_built_in_p (builtin, BUILT_IN_MD) ? "target" : "generic", builtin);
      }
  fclose (file);
  _exit (0);
}

static bool
start (const char *plugin, const char *path)
{
  numbers = new hash_map<tree, int>;
  register_callback (plugin, PLUGIN_FINISH_PARSE_FUNCTION, on_parsed, NULL);
  return (file = fopen (path, "w"));
}

}
