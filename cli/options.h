/* The command line. Most options are the library's settings, with - for _ and --no-NAME for a false flag. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "command.h"

typedef struct option {
    const char *name;
    const char *value; /* what help calls its value; null for a flag */
    const char *help;
    size_t field; /* in `arguments` */
} option;

/* The options that are not settings. Returns null past the last. */
const option *own_option_at(int index);

/* `scope` is the setting's, or 0 for one of the command's own options. */
bool takes_option(const command *chosen, const char *name, unsigned scope);

/* How the command takes an array setting that may name features or classes; null for any other setting. */
const option *find_named_option(const char *setting);

bool asks_for_help(const char *word);
arguments parse_arguments(const command *chosen, char **words);
void free_arguments(arguments *given);

sto_setting_value setting_of(const sto_settings *settings, const char *name);
int64_t threads_of(const arguments *given);

/* Those that decide the features, and so are fixed in a model or a cache. Ends with null. */
extern const char *const preparation_settings[];

/* The value of one of the command's own options. `least` is 0 or 1. */
int64_t whole_number(const char *option_name, const char *text, int least);

/* Without --checkpoint-every, a number that is never reached. */
int64_t checkpoint_interval(const arguments *given);

#endif
