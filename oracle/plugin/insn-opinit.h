// Stands in for the generated header of this name, which GCC 12 does not install. optabs-table.h checks
// the numbering against cc1's.

#ifndef GCC_INSN_OPINIT_H
#define GCC_INSN_OPINIT_H

// GCC numbers the optabs by kind, and within a kind in the order of optabs.def. So that file is read once for
// each kind, and KIND_n keeps the names of kind n.
#define OPTAB_CL(NAME, ...) KIND_1 (NAME)
#define OPTAB_CD(NAME, ...) KIND_2 (NAME)
#define OPTAB_NL(NAME, ...) KIND_3 (NAME)
#define OPTAB_NC(NAME, ...) KIND_3 (NAME)
#define OPTAB_VL(NAME, ...) KIND_3 (NAME)
#define OPTAB_VC(NAME, ...) KIND_3 (NAME)
#define OPTAB_DC(NAME, ...) KIND_4 (NAME)
#define OPTAB_D(NAME, ...) KIND_4 (NAME)
#define OPTAB_CX(...)
#define OPTAB_NX(...)
#define OPTAB_VX(...)

enum optab_tag
{
  unknown_optab,
#define KIND_1(NAME) NAME,
#define KIND_2(NAME)
#define KIND_3(NAME)
#define KIND_4(NAME)
#include "optabs.def"
#define KIND_1(NAME)
#define KIND_2(NAME) NAME,
#include "optabs.def"
  FIRST_NORM_OPTAB,
  LAST_CONV_OPTAB = FIRST_NORM_OPTAB - 1,
#define KIND_2(NAME)
#define KIND_3(NAME) NAME,
#include "optabs.def"
#define KIND_3(NAME)
#define KIND_4(NAME) NAME,
#include "optabs.def"
  NUM_OPTABS
};

typedef optab_tag optab, convert_optab, direct_optab;
extern const rtx_code optab_to_code_[NUM_OPTABS];
extern insn_code raw_optab_handler (unsigned);

#endif
