/* Runs a table of cases.  After each it writes how many words the case reported, and those words.  So the first case
   without a record is the one that the program died in.  */

typedef __UINT32_TYPE__ word;

extern long insnfuzz_write (const void *, unsigned long);
extern const struct { void (*run) (const void *); const void *argument; } insnfuzz_cases[];
/* After a mark by which it is found in the program's file: a `y' or an `n' for each case.  */
extern volatile char insnfuzz_wanted[];

static word record[1 << 16];

void
insnfuzz_report (word value)
{
  if (record[0] + 1 < sizeof record / sizeof *record)
    record[++record[0]] = value;
}

void
insnfuzz_report_bytes (const unsigned char *bytes, unsigned count)
{
  for (unsigned i = 0; i < count; i += 4)
    {
      word value = 0;
      for (unsigned k = 0; k < 4 && i + k < count; k++)
	value |= (word) bytes[i + k] << 8 * k;
      insnfuzz_report (value);
    }
}

int
main (void)
{
  /* A simulator may have written a greeting.  */
  insnfuzz_write ("records:", 8);
  for (unsigned long i = 0; insnfuzz_wanted[i]; i++)
    if (insnfuzz_wanted[i] == 'y')
      {
	record[0] = 0;
	insnfuzz_cases[i].run (insnfuzz_cases[i].argument);
	insnfuzz_write (record, (record[0] + 1) << 2);
      }
  return 0;
}

/* A test of an insn starts from `insnfuzz_background', with some words replaced.  It reports how many words the insn
   changed, and the place and the value of each.  */

extern volatile word insnfuzz_state[] __attribute__ ((weak));
extern const word insnfuzz_background[] __attribute__ ((weak));
extern void insnfuzz_execute (void) __attribute__ ((weak));
const void *insnfuzz_target;

/* INPUTS are the size of the state and the number of tests, and then for each the replacements in that same form.  */
struct trial { const void *code; const word *inputs; };

void
insnfuzz_try (const struct trial *trial)
{
  static word before[1 << 10];
  const word *input = trial->inputs;
  word size = *input++;
  insnfuzz_target = trial->code;
  for (word tests = *input++; tests > 0; tests--)
    {
      for (word i = 0; i < size; i++)
	before[i] = insnfuzz_state[i] = insnfuzz_background[i];
      for (word count = *input++; count > 0; count--, input += 2)
	before[input[0]] = insnfuzz_state[input[0]] = input[1];
      insnfuzz_execute ();
      insnfuzz_report (0);
      word *count = &record[record[0]];
      for (word i = 0; i < size; i++)
	if (insnfuzz_state[i] != before[i])
	  insnfuzz_report (i), insnfuzz_report (insnfuzz_state[i]), ++*count;
    }
}
