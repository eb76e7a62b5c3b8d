/* How much memory the process may use. */
#ifndef CLI_MEMORY_H
#define CLI_MEMORY_H

#include "stochopt.h"

/* In bytes: the setting memory_limit, or else the least of the machine's memory and the limits of its cgroups. */
int64_t memory_limit(const sto_settings *settings);

#endif
