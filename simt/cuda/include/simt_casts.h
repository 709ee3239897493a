/// @file
/// On a GPU `int(3e9f)` is INT_MAX and `int(NAN)` is 0, but on x86-64 both are INT_MIN. ARM64 agrees with the GPU, and
/// clang has an option for it. g++ has none.
///
/// It can, however, call a function before each cast that is out of range. That one, in simt/checked/hooks.cpp, leaves
/// the GPU's result in a variable. The assembler's macros below replace the converting instructions, and pick it up.
#pragma once

#if defined(SIMT_CHECKED) && defined(__x86_64__) && !defined(__clang__)
asm(R"(
.macro simt_cast name, instruction
  .macro \name from, to
    \instruction \from, \to
    cmpb $0, %fs:simt_cast_is_pending@tpoff
    cmovne simt_cast_result(%rip), \to
    movb $0, %fs:simt_cast_is_pending@tpoff
  .endm
.endm
simt_cast cvttss2sil, cvttss2si
simt_cast cvttss2siq, cvttss2si
simt_cast cvttsd2sil, cvttsd2si
simt_cast cvttsd2siq, cvttsd2si
)");
#endif
