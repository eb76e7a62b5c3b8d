/* Options such as --lower age=0 and --class-weights spam=3, which become arrays once the data is read. */
#ifndef CLI_NAMED_VALUES_H
#define CLI_NAMED_VALUES_H

#include "command.h"

bool has_named_values(const arguments *given);

/* Sets them in given->settings. `model` supplies the names. */
void set_named_values(const arguments *given, const sto_model *model);

#endif
