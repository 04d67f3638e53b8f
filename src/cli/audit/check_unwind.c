/* `jitlamp check-unwind`. */
#include "tools/audit/check_unwind.h"

#include "cli/commands.h"
#include "cli/directories.h"
#include "cli/escaped.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/syntax.h"
#include "cli/terminal.h"
#include "tools/symbolize/demangle.h"

#include <stdio.h>

static const command_option options[] = {
    JSON_OPTION("one JSON object"), THREADS_OPTION, DIRECTORY_OPTION, HELP_OPTION, {0},
};

static command_function run_command;

const command command_check_unwind = {
    .name = "check-unwind",
    .summary = "find unwind tables that disagree with the code",
    .forms = STRINGS("FILE [OPTIONS]"),
    .description =
        "Lists the functions whose unwind tables disagree with their x86-64 instructions, with the "
        "first such address and both rules. The exit status is 1 if there are any.",
    .examples = STRINGS("jitlamp check-unwind libcrypto.so"),
    .options = options,
    .operands = {.wanted = "one file", .fewest = 1, .most = 1},
    .run = run_command,
};

typedef struct sentence {
    char text[80];
} sentence;

static const char *register_name(uint32_t reg)
{
    static const char *const names[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
                                        "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
    const uint32_t count = sizeof names / sizeof *names;
    return reg < count ? names[reg] : reg == count ? "the return address" : "another register";
}

static sentence describe(jitlamp_frame_rule rule)
{
    sentence said;
    const char *name = register_name(rule.reg);
    if (rule.kind == JITLAMP_RULE_CFA)
        snprintf(said.text, sizeof said.text, "the CFA is %s%+" PRId32, name, rule.value);
    else if (rule.kind == JITLAMP_RULE_SAVED)
        snprintf(said.text, sizeof said.text, "%s is at CFA%+" PRId32, name, rule.value);
    else if (rule.kind == JITLAMP_RULE_IN_REGISTER)
        snprintf(said.text, sizeof said.text, "%s is in %s", name,
                 register_name((uint32_t)rule.value));
    else
        snprintf(said.text, sizeof said.text, "%s is unchanged", name);
    return said;
}

/* A file with only its exported names would put a neighbour's on a function. */
static const char *name_of(const code_file *file, const unwind_fault *fault)
{
    const code_function *function = code_file_function_at(file, fault->entry);
    return function && (function->states_size || function->address == fault->entry) ? function->name
                                                                                    : NULL;
}

static void print_json(const code_file *file, const unwind_audit *audit)
{
    json_t *list = json_array();
    for (size_t at = 0; at < audit->faults.count; at++) {
        const unwind_fault *fault = &audit->faults.items[at];
        json_push(list,
                  json_pack("{so so so sI ss ss ss}", "function",
                            json_of_text(name_of(file, fault)), "entry",
                            json_of_address(elf_own_address(file->elf, fault->entry)), "address",
                            json_of_address(elf_own_address(file->elf, fault->address)),
                            "instructions", (json_int_t)fault->instruction_count, "table",
                            describe(fault->stated).text, "code", describe(fault->derived).text,
                            "section", fault->is_in_debug_frame ? ".debug_frame" : ".eh_frame"));
    }
    json_print_line(json_pack("{sI sI sI sI sI so}", "functions", (json_int_t)audit->function_count,
                              "without_tables", (json_int_t)audit->tableless_count, "instructions",
                              (json_int_t)audit->instruction_count, "agree",
                              (json_int_t)audit->agreed_count, "disagree",
                              (json_int_t)audit->disputed_count, "faults", list));
}

static void print_text(const code_file *file, const unwind_audit *audit)
{
    demangler demangler = {0};
    for (size_t at = 0; at < audit->faults.count; at++) {
        const unwind_fault *fault = &audit->faults.items[at];
        const char *name = name_of(file, fault);
        name = name ? demangle(&demangler, name) : "??";
        require_memory(name);
        print_escaped("", name, "");
        printf(" at 0x%" PRIx64 ": %zu instruction%s, from 0x%" PRIx64
               "%s\n  table: %s\n  code:  %s\n",
               elf_own_address(file->elf, fault->entry), fault->instruction_count,
               fault->instruction_count == 1 ? "" : "s", elf_own_address(file->elf, fault->address),
               fault->is_in_debug_frame ? ", in .debug_frame" : "", describe(fault->stated).text,
               describe(fault->derived).text);
    }
    demangler_release(&demangler);
    const palette *colours = palette_of(stdout);
    print_in(audit->faults.count ? colours->bad : colours->good,
             "%zu of %zu functions disagree with their tables.", audit->faults.count,
             audit->function_count);
    printf("\nOf %zu instructions, %zu agree, %zu disagree, and %zu are undecided.\n",
           audit->instruction_count, audit->agreed_count, audit->disputed_count,
           audit->instruction_count - audit->agreed_count - audit->disputed_count);
    if (audit->tableless_count)
        printf("Functions with no table: %zu.\n", audit->tableless_count);
    if (file->names != NAMES_ALL)
        puts("The file has no symbol table, so its functions were taken from its unwind tables.");
}

static int run_command(const command *self, int argc, char **argv)
{
    bool is_json = false;
    unsigned threads = 0;
    for (int option; (option = syntax_next_option(self, argc, argv)) >= 0;) {
        is_json |= option == OPTION_JSON;
        if (option == OPTION_THREADS)
            threads = threads_from(optarg);
    }
    code_file file;
    unwind_audit audit = {0};
    jitlamp_error error;
    int status;
    /* It needs no debug info, and its report says so if it had no symbols. */
    jitlamp_program_options quiet = *directories_options();
    quiet.warn = NULL;
    if (code_file_open(&file, argv[optind], &quiet, &error) ||
        check_unwind(&file, threads, &audit, &error)) {
        status = complain("%s", error.message);
    } else {
        (is_json ? print_json : print_text)(&file, &audit);
        status = audit.faults.count ? EXIT_FINDING : EXIT_SUCCESS;
    }
    free(audit.faults.items);
    code_file_close(&file);
    return status;
}
