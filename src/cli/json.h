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
json_t *json_of_count(uint64_t count);

/* The rest take over their last argument, and exit when memory has run out. */
void json_push(json_t *array, json_t *value);
json_t *json_merged(json_t *object, json_t *more);

/* On one line of standard output, without and with a line end. */
void json_print(json_t *value);
void json_print_line(json_t *value);

#endif
