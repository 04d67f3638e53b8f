/* The values that reports share. What is unknown is null. */
#ifndef JITLAMP_CLI_JSON_H
#define JITLAMP_CLI_JSON_H

#include <jansson.h>
#include <stdint.h>

/* Control characters and bad UTF-8 read as they do on the terminal: \xNN. */
json_t *json_of_text(const char *string);
json_t *json_of_line(uint32_t line);
/* A string in hexadecimal, because many readers of JSON round a 64-bit number. */
json_t *json_of_address(uint64_t address);

/* Writes the value on one line of standard output, with no line end, and releases it. */
void json_print(json_t *value);

#endif
