/* an assertion fails in `gen_rtx_SUBREG` during the RTL pass `split2`  */
/* { dg-do compile } */
/* { dg-options "-O2 -march=rv64i_zaamo_xtheadmemidx -mabi=lp64 -mbig-endian -w" } */

int
f (int *a, unsigned b, int c, long d)
{
  return __atomic_exchange_n (&a[b], c, d);
}
