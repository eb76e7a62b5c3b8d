/* Writing the user's text so that it stays text, and numbers so that they read back the same. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <stdio.h>

/* For a terminal: control characters become escapes such as \x1b. */
void put_plain(const char *text, FILE *stream);

/* A CSV cell, quoted where need be. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void put_cell(const char *text, FILE *stream);

/* One word of a shell command. */
void put_shell_word(const char *text, FILE *stream);

/* Up to 17 digits, which read back the same. Several times as fast as printf. */
void put_number(double value, FILE *stream);

typedef struct numeral {
    char text[32];
} numeral;

/* No more digits than it takes to read back the same. */
numeral short_numeral(double value);

/* Whether all of `text` is a number. */
bool parse_number(const char *text, double *value);

#endif
