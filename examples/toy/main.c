/* A small, real JIT that embeds jitlamp. To learn the embedding, read debug_info.c, and then `mark`
 * and `compile_exit` in compiler.c. The rest is what any JIT has. */
#include "compiler.h"
#include "debug_info.h"

#include <jitlamp/jit.h>
#include <jitlamp/trace.h>

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char help[] =
    "Usage: toy [OPTION...] FILE...\n"
    "\n"
    "Compiles the files to x86-64 machine code, registers it with jitlamp, and calls main().\n"
    "\n"
    "  --anonymous      register nothing, as most JITs do\n"
    "  --announce-each  give a stock debugger one object for each function, which is slow\n"
    "  --perf-map       write /tmp/perf-PID.map, which gives perf the functions' names\n"
    "  --perf-dump      write jit-PID.dump, which gives `perf inject --jit` lines and frames too\n"
    "  --backtrace      print a backtrace at a crash\n"
    "  --help           print this\n"
    "\n"
    "The language:\n"
    "  fn gcd(a, b) {             // up to 6 parameters; functions may come in any order\n"
    "      while b != 0 {\n"
    "          let rest = a % b;  // lasts to the end of its block\n"
    "          a = b;\n"
    "          b = rest;\n"
    "      }\n"
    "      if a < 0 { return -a; } else { return a; }\n"
    "  }\n"
    "  fn main() { print(gcd(0x30, 18)); }\n"
    "\n"
    "Values are 64-bit integers that wrap. The operators are C's: || && == != < <= > >= + - * / % "
    "!\n"
    "print(x) prints a line, and peek(address) reads 8 bytes. A bad address crashes in generated\n"
    "code, and so does a division by zero or one that overflows.\n"
    "\n"
    "Example:\n"
    "  jitlamp gdb -ex run -ex bt --args toy examples/toy/crash.toy\n";

static int is_anonymous;

static void parse_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"anonymous", no_argument, &is_anonymous, true},
        {"announce-each", no_argument, NULL, JITLAMP_JIT_ANNOUNCE_EACH},
        {"perf-map", no_argument, NULL, JITLAMP_JIT_PERF_MAP},
        {"perf-dump", no_argument, NULL, JITLAMP_JIT_PERF_DUMP},
        {"backtrace", no_argument, NULL, JITLAMP_JIT_UNWINDER},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    uint64_t flags = 0;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            exit(EXIT_SUCCESS);
        }
        if (option == '?')
            fail("see toy --help");
        flags |= (uint64_t)option;
    }
    debug_info_configure(flags);
    if (optind == argc)
        fail("name a source file; see toy --help");
}

static void run(const program *program, const function *entry)
{
    JITLAMP_SPAN(runtime, run, "%s", entry->symbol->name);
    ((int64_t (*)(void))(program->executable + entry->start))();
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0); /* so that a crash loses no output */
    parse_options(argc, argv);
    jitlamp_trace_start_from_env();

    size_t source_count = (size_t)(argc - optind);
    source *sources = allocated(calloc(source_count, sizeof *sources));
    program program = {0};
    for (size_t index = 0; index < source_count; index++) {
        source_read(&sources[index], argv[optind + index]);
        compile_source(&program, &sources[index]);
    }
    const function *entry = program_link(&program);

    if (!is_anonymous)
        debug_info_add(&program);
    run(&program, entry);
    if (!is_anonymous)
        debug_info_remove(&program);

    program_release(&program);
    for (size_t index = 0; index < source_count; index++)
        source_release(&sources[index]);
    free(sources);
    return EXIT_SUCCESS;
}
