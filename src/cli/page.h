/* A report as one HTML file that needs no network. Its markup, style sheets and scripts are joined
 * at build time (see add_page in cmake/tools.cmake), and its findings are put in as JSON, which
 * page.js reads. */
#ifndef JITLAMP_CLI_PAGE_H
#define JITLAMP_CLI_PAGE_H

#include "cli/embed.h"

#include <jansson.h>
#include <jitlamp/base.h>

/* Defines `name` as the text of the page that add_page has joined for this source file. */
#define EMBED_PAGE(name) EMBED_FILE(name, JOINED_PAGE)

/* Writes the page to a file that only its owner may read, with `findings` in place of the word
 * FINDINGS. It takes over `findings`, and gives the file's size. */
jitlamp_status page_save(const char *path, const char *page, json_t *findings, size_t *size,
                         jitlamp_error *error);

#endif
