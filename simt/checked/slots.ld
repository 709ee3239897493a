/* Sorting gathers the shared variables, which nothing else matches in alignment, into one range.
   --sort-section would sort the code too, and take minutes. */
SECTIONS {
  .sorted_bss (NOLOAD) : { *(SORT_BY_ALIGNMENT(.bss.*)) }
  /DISCARD/ : { *(__patchable_function_entries) }
} INSERT BEFORE .bss;
