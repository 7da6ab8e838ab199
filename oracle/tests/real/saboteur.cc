// Makes a target hook fail in each way that the server must survive, chosen by a constant in the insn.

#include "gcc-plugin.h"
#include "target.h"
#include "rtl.h"

int plugin_is_GPL_compatible;

static int
recurse (volatile char *above)
{
  volatile char frame[256] = { *above };
  return recurse (frame) + frame[1];
}

static bool
sabotage (machine_mode, rtx x)
{
  volatile char forever = 1;
  switch (CONST_INT_P (x) ? INTVAL (x) : 0)
    {
    case 7001:
      gcc_unreachable ();
    case 7002:
      return recurse (&forever);
    case 7003:
      while (forever)
        ;
    case 7004:
      while (forever)
        xmalloc (1 << 24);
    case 7005:
      raise (SIGKILL);
    }
  return true;
}

int
plugin_init (plugin_name_args *, plugin_gcc_version *)
{
  targetm.legitimate_constant_p = sabotage;
  return 0;
}
