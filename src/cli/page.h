/* A report as one HTML file that needs no network. Its markup, style sheets and scripts are joined
 * at build time (see add_page in cmake/tools.cmake), and its findings are put in as JSON, which
 * page.js reads. */
#ifndef JITLAMP_CLI_PAGE_H
#define JITLAMP_CLI_PAGE_H

#include <jansson.h>
#include <jitlamp/base.h>

/* Defines `name` as the text of the page that add_page has joined for this source file. */
#define EMBED_PAGE(name)                                                                           \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" JOINED_PAGE "\"\n"                       \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char(name)[] __attribute__((visibility("hidden")))

/* Writes the page to a file that only its owner may read, with `findings` in place of the word
 * FINDINGS. It takes over `findings`, and gives the file's size. */
jitlamp_status page_save(const char *path, const char *page, json_t *findings, size_t *size,
                         jitlamp_error *error);

#endif
