/* Settings that were not typed, but follow from the labels or from an earlier model. */
#ifndef CLI_IMPLIED_H
#define CLI_IMPLIED_H

#include "command.h"

/* Unless a loss was given, sets one, or fails if `labels`, as it calls them, do not decide it. */
void choose_loss(const arguments *given, sto_task_hint task, const char *labels);

/* Takes the model's preparation, and its loss unless one was given. */
void inherit_settings(sto_settings *settings, const sto_model *start);

#endif
