// Taking over GCC's report of an internal error.

#if GCCPLUGIN_VERSION_MAJOR >= 14
#define INTERNAL_ERROR_CALLBACK global_dc->m_internal_error
#else
#define INTERNAL_ERROR_CALLBACK global_dc->internal_error
#endif

// Writes the message with its leading string and integer arguments filled in.
static void
format_message (const char *format, va_list *arguments, void (*write) (const char *, size_t))
{
  for (const char *at = format; *at; at++)
    if (*at != '%')
      write (at, 1);
    else
      {
        at += at[1] == 'q' ? 2 : 1;
        char number[16];
        if (*at == 'd')
          snprintf (number, sizeof number, "%d", va_arg (*arguments, int));
        else if (*at != 's')
          break;
        const char *text = *at == 's' ? va_arg (*arguments, const char *) : number;
        write (text, strlen (text));
      }
}
