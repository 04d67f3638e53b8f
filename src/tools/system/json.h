/* Names and numbers as JSON values. What is unknown is null. Each function returns NULL when memory
 * has run out, which makes a json_pack that is given the value fail too. */
#ifndef JITLAMP_TOOLS_SYSTEM_JSON_H
#define JITLAMP_TOOLS_SYSTEM_JSON_H

#include <jansson.h>
#include <stdint.h>

/* Control characters and bad UTF-8 read as they do on the terminal: \xNN. */
json_t *json_of_text(const char *string);
json_t *json_of_line(uint32_t line);
/* A string in hexadecimal, because many readers of JSON round a 64-bit number. */
json_t *json_of_address(uint64_t address);
json_t *json_of_count(uint64_t count);

#endif
