/* Lines of JSON. */
#ifndef OBJRDMA_COMMAND_JSON_H
#define OBJRDMA_COMMAND_JSON_H

#include <jansson.h>
#include <stdio.h>

/* JSON holds only UTF-8, so any other text is escaped as on a terminal. */
json_t *json_of_text(const char *text);

/* Takes the value. */
void json_print_line(FILE *stream, json_t *value);

#endif
