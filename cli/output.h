/* The files that a command writes. They are checked before any work is done. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdio.h>

#include "command.h"

/* Fails unless a model can be saved at given->output without overwriting the data. */
void check_output(const arguments *given);

/* The same for another option's file, which must also be none of `others`. Those may be null. */
void check_extra_output(const char *option, const char *path, const arguments *given, const char *const *others,
                        size_t count);

/* After `>> DATA`, predict would read its own output until the disk was full. */
void check_standard_output(const arguments *given);

bool is_same_file(const char *one, const char *other);

/* Where a model is to be saved. The caller frees it. */
char *model_path(const arguments *given, bool cut_short);

/* Both fail with the cause. The second closes the file. */
FILE *create_file(const char *path);
void finish_file(FILE *file, const char *path);

#endif
