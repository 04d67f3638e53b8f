/* The drop-in for llvm-symbolizer, which the sanitizers and pprof talk to. Such callers wait for
 * one answer to each request, so even a request that makes no sense gets one. */
#include "cli/commands.h"
#include "cli/escaped.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/symbols/llvm_modules.h"
#include "cli/symbols/llvm_options.h"
#include "cli/symbols/requests.h"

#include <ctype.h>
#include <stdio.h>

typedef struct llvm_session {
    llvm_options options;
    map modules;
    llvm_module *current;
    questions questions; /* about the current module's code */
} llvm_session;

typedef struct llvm_request {
    int kind; /* the first letter of CODE, DATA or FRAME */
    const char *module;
    bool is_build_id;
    const char *address;
} llvm_request;

typedef struct local_listing {
    json_t *list; /* NULL unless the layout is JSON */
    size_t count;
} local_listing;

static json_t *new_list(void)
{
    json_t *list = json_array();
    require_memory(list);
    return list;
}

static void print_text(const char *string, const char *after)
{
    print_escaped("", string ? string : "??", after);
}

static void print_opening(uint64_t shown, const answer_style *style)
{
    if (style->shows_addresses && style->layout != LAYOUT_LLVM_JSON)
        printf("0x%" PRIx64 "%s", shown, style->is_pretty ? ": " : "\n");
}

static void print_data(llvm_module *module, uint64_t shown, uint64_t address,
                       const answer_style *style)
{
    variable found = {0};
    jitlamp_error fault = {0};
    if (module->symbolizer)
        variables_find_global(&module->variables, module->symbolizer, address, &found, &fault);
    if (found.name && style->flags & JITLAMP_SYMBOLIZE_DEMANGLE)
        found.name = demangle(&module->symbolizer->demangler, found.name);
    if (fault.status)
        exit(complain("%s", fault.message));
    if (style->layout == LAYOUT_LLVM_JSON) {
        llvm_json_answer(&style->json, &shown, "Data", llvm_json_of_global(&found));
        return;
    }
    print_text(found.name, "\n");
    printf("%" PRIu64 " %" PRIu64 "\n", found.address, found.size);
    print_text(found.file, ":");
    if (found.file)
        printf("%" PRIu32 "\n", found.line);
    else
        puts("?");
}

static void print_local(void *context, const variable *local)
{
    local_listing *listing = context;
    listing->count++;
    if (listing->list) {
        json_push(listing->list, llvm_json_of_local(local));
        return;
    }
    print_text(local->function, "\n");
    print_text(local->name, "\n");
    print_text(local->file, ":");
    printf("%" PRIu32 "\n", local->line);
    printf(local->has_address ? "%" PRId64 " " : "?? ", (int64_t)local->address);
    printf(local->has_size ? "%" PRIu64 " " : "?? ", local->size);
    printf(local->has_tag ? "%" PRIu64 "\n" : "??\n", local->tag);
}

static void print_frame(llvm_module *module, uint64_t shown, uint64_t address,
                        const answer_style *style)
{
    local_listing listing = {0};
    if (style->layout == LAYOUT_LLVM_JSON)
        listing.list = new_list();
    jitlamp_error fault = {0};
    if (module->symbolizer)
        variables_visit_locals(&module->variables, module->symbolizer,
                               symbolizer_layout_address(module->symbolizer, address), print_local,
                               &listing, &fault);
    if (fault.status)
        exit(complain("%s", fault.message));
    if (listing.list)
        llvm_json_answer(&style->json, &shown, "Frame", listing.list);
    else if (!listing.count)
        puts("??");
}

static void answer_waiting(llvm_session *session)
{
    if (session->current && session->questions.count)
        answers_print(session->current->symbolizer, &session->questions, &session->options.style);
}

/* Cuts the next word, which may be in quotes, from a line. */
static char *take_word(char **line)
{
    char *start = *line + strspn(*line, " \t");
    char quote[2] = {(char)(*start == '"' || *start == '\'' ? *start : 0)};
    start += *quote != 0;
    char *end = start + strcspn(start, *quote ? quote : " \t");
    *line = end + (*end != 0);
    *end = 0;
    return start;
}

static bool take_prefix(char **line, const char *prefix)
{
    *line += strspn(*line, " \t");
    bool is_there = !strncmp(*line, prefix, strlen(prefix));
    *line += is_there ? strlen(prefix) : 0;
    return is_there;
}

static llvm_request read_request(const llvm_options *options, char *line)
{
    llvm_request request = {'C', options->module, options->is_build_id, NULL};
    if (!take_prefix(&line, "CODE "))
        request.kind = take_prefix(&line, "DATA ") ? 'D' : take_prefix(&line, "FRAME ") ? 'F' : 'C';
    if (!request.module) {
        request.is_build_id = !take_prefix(&line, "FILE:") && take_prefix(&line, "BUILDID:");
        request.module = take_word(&line);
    }
    request.address = take_word(&line);
    return request;
}

/* Returns whether the error is the whole answer, as it is in JSON. */
static bool report_error(const answer_style *style, const uint64_t *address, const char *message)
{
    if (style->layout != LAYOUT_LLVM_JSON) {
        complain("%s", message);
        return false;
    }
    llvm_json_answer(&style->json, address, "Error", llvm_json_of_error(message));
    return true;
}

static void answer_without_address(llvm_session *session, const llvm_request *request)
{
    answer_waiting(session);
    answer_style style = session->options.style;
    style.json.module = request->module;
    bool is_symbol = isalpha((unsigned char)*request->address) || *request->address == '_';
    if (!is_symbol || !report_error(&style, NULL,
                                    "this llvm-symbolizer takes addresses alone; `jitlamp "
                                    "symbolize` also takes the name of a symbol"))
        answers_print_unknown(&style);
}

static void answer(llvm_session *session, const llvm_request *request, uint64_t shown)
{
    answer_style *style = &session->options.style;
    jitlamp_error fault = {0};
    llvm_module *module =
        llvm_modules_find(&session->modules, request->module, request->is_build_id, &fault);
    if (module != session->current || request->kind != 'C')
        answer_waiting(session);
    session->current = module;
    style->json.module = module->name;
    if (fault.status && report_error(style, &shown, fault.message))
        return;
    uint64_t address = shown - session->options.adjustment;
    if (request->kind == 'C') {
        question question = {shown, module->symbolizer
                                        ? symbolizer_layout_address(module->symbolizer, address)
                                        : UINT64_MAX};
        require_memory(VECTOR_PUSH(&session->questions, question));
        return;
    }
    print_opening(shown, style);
    (request->kind == 'D' ? print_data : print_frame)(module, shown, address, style);
    if (style->layout == LAYOUT_LLVM)
        putchar('\n');
}

static void handle(void *context, char **lines, size_t count)
{
    llvm_session *session = context;
    for (size_t at = 0; at < count; at++) {
        llvm_request request = read_request(&session->options, lines[at]);
        uint64_t address;
        if (request_number(request.address, 0, &address))
            answer(session, &request, address);
        else
            answer_without_address(session, &request);
    }
    answer_waiting(session);
}

static int serve(llvm_session *session)
{
    llvm_options *options = &session->options;
    llvm_json *json = &options->style.json;
    *json = (llvm_json){.module = options->module, .is_indented = options->style.is_pretty};
    jitlamp_error fault = {0};
    if (options->module)
        llvm_modules_find(&session->modules, options->module, options->is_build_id, &fault);
    if (fault.status) {
        report_error(&options->style, &(uint64_t){0}, fault.message);
        return EXIT_BAD_INPUT;
    }
    if (options->request_count && options->style.layout == LAYOUT_LLVM_JSON)
        json->list = new_list();
    requests_serve(options->requests, options->request_count, handle, session);
    llvm_json_finish(json);
    return EXIT_SUCCESS;
}

int llvm_symbolizer_main(int argc, char **argv)
{
    llvm_session session = {.options = llvm_options_read(argc, argv)};
    int status = serve(&session);
    llvm_modules_release(&session.modules);
    free(session.questions.items);
    return status;
}
