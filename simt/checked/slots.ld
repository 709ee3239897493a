/* Sorting gathers the shared variables, which nothing else matches in alignment, into one range.
   --sort-section would sort the code too, and take minutes. */
SECTIONS {
  .sorted_bss (NOLOAD) : { *(SORT_BY_ALIGNMENT(.bss.*)) }
  /DISCARD/ : { *(__patchable_function_entries) }
} INSERT BEFORE .bss;

/* libbacktrace joins the address ranges of functions that follow each other without a gap, and then finds no line in the
   rest of such a range once another file's copy of one template lies inside it. So they are spaced out. */
SECTIONS {
  .spaced_text : SUBALIGN(128) { *(.text._Z*) }
} INSERT AFTER .text;
