#include "tools/stacks/folding.h"

typedef struct folding {
    const languages *languages;
    names *names;
    native_stack *native;
    language_stack *language;
    fold_mode mode;
    size_t next; /* the first language frame that has not been passed */
} folding;

static const code_name *name_at(const folding *folding, size_t index)
{
    return names_find(folding->names, native_frame_address(&folding->native->frames.items[index]));
}

static const char *function_of(const code_name *name)
{
    return name->sources[name->source_count - 1].function;
}

static frame_role role_at(const folding *folding, size_t index)
{
    const native_frame *frame = &folding->native->frames.items[index];
    if (frame->is_replaced)
        return ROLE_PLUMBING;
    if (frame->method == UNWIND_SIGNAL)
        return ROLE_FOREIGN;
    const code_name *name = name_at(folding, index);
    return languages_role_of(folding->languages, name->file, function_of(name));
}

/* The first native frame before `end` that runs one of the user's own, or else `end`. */
static size_t find_first_anchor(folding *folding, size_t end)
{
    const language_stack *language = folding->language;
    size_t anchor = end;
    for (; folding->next < language->frames.count; folding->next++) {
        const language_frame *frame = &language->frames.items[folding->next];
        if (frame->native >= end)
            break;
        if (frame->language && frame->native < anchor)
            anchor = frame->native;
    }
    return anchor;
}

/* Above the innermost language frame, the runtime's functions are what the thread is doing. So
 * those stay, but for the plumbing. */
static bool shows_work(const folding *folding, size_t index)
{
    const native_frame *frame = &folding->native->frames.items[index];
    if (!index && (folding->mode == FOLD_FOR_STACK || frame->is_replaced))
        return true;
    return role_at(folding, index) != ROLE_PLUMBING &&
           (folding->mode == FOLD_FOR_STACK || function_of(name_at(folding, index)));
}

static void fold_run(folding *folding, size_t start, size_t end, size_t anchor, bool is_innermost)
{
    for (size_t at = start; at < end; at++)
        folding->native->frames.items[at].is_folded =
            at >= anchor || !is_innermost || !shows_work(folding, at);
}

static void remove_folded_stubs(const native_stack *native, language_stack *language)
{
    size_t kept = 0;
    for (size_t at = 0; at < language->frames.count; at++) {
        const language_frame *frame = &language->frames.items[at];
        if (frame->language || frame->native >= native->frames.count ||
            !native->frames.items[frame->native].is_folded)
            language->frames.items[kept++] = *frame;
    }
    language->frames.count = kept;
}

void fold_stack(const languages *languages, names *names, native_stack *native,
                language_stack *language, fold_mode mode)
{
    if (mode == FOLD_NOTHING || !language->frames.count)
        return;
    folding folding = {languages, names, native, language, mode, 0};
    bool is_innermost = true;
    for (size_t start = 0, end; start < native->frames.count; start = end + 1) {
        for (end = start; end < native->frames.count && role_at(&folding, end);)
            end++;
        size_t anchor = find_first_anchor(&folding, end);
        if (anchor >= start && anchor < end)
            fold_run(&folding, start, end, anchor, is_innermost);
        is_innermost &= anchor == end;
    }
    remove_folded_stubs(native, language);
}
