/* Every command. Each is defined in the file that runs it. */
#ifndef JITLAMP_CLI_COMMANDS_H
#define JITLAMP_CLI_COMMANDS_H

#include "cli/command.h"

extern const command command_jitlamp;

extern const command command_check_unwind, command_completion, command_coverage, command_crash,
    command_gdb, command_heap, command_help, command_index, command_lldb, command_lookup,
    command_profile, command_same_code, command_stack, command_symbolize, command_trace;

extern const command command_heap_diff, command_heap_paths, command_heap_report,
    command_heap_shrink, command_heap_summary, command_heap_suspects, command_heap_top;

extern const command command_trace_check, command_trace_export, command_trace_list,
    command_trace_print, command_trace_record;

/* The drop-ins, which run when the program is called by their names. */
int addr2line_main(int argc, char **argv);
int llvm_symbolizer_main(int argc, char **argv);

#endif
