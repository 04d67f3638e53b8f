#include "cli/profile/short_name.h"

#include "cli/messages.h"
#include "containers/vector.h"

#include <string.h>

/* The length of the next token. The signs in "operator<<" and "->" are no brackets. */
static size_t token_length(const char *at)
{
    static const char word[] = "operator";
    if (!strncmp(at, word, strlen(word)))
        return strlen(word) + strspn(at + strlen(word), "<=>-");
    return strncmp(at, "->", 2) ? 1 : 2;
}

/* Just after the bracket that closes the one at `at`, or NULL. */
static const char *end_of_brackets(const char *at)
{
    for (size_t depth = 0; *at; at += token_length(at)) {
        depth += *at == '<' || *at == '(';
        if ((*at == '>' || *at == ')') && !--depth)
            return at + 1;
    }
    return NULL;
}

const char *short_name_of(const char *name)
{
    static text made;
    made.count = 0;
    for (const char *at = name, *end; *at; at = end) {
        bool is_bracket = *at == '<' || *at == '(';
        if (!(end = is_bracket ? end_of_brackets(at) : at + token_length(at)))
            return name;
        /* Rust's "<Type as Trait>::method" has its subject in the first brackets. */
        if (is_bracket && (at > name || *at == '(') && (size_t)(end - at) > strlen("(...)"))
            require_memory(text_append(&made, *at == '<' ? "<...>" : "(...)", strlen("(...)")));
        else
            require_memory(text_append(&made, at, (size_t)(end - at)));
    }
    return made.count ? made.items : name;
}
