/* What every command that fits a model does before and after the fit. */
#ifndef CLI_TRAINING_H
#define CLI_TRAINING_H

#include "command.h"
#include "report.h"

typedef struct training {
    const arguments *given;
    sto_dataset *dataset;
    const sto_data *data;
    sto_model *start; /* from --init, or NULL */
} training;

/* Both leave a loss that was given as it is. The second fails if `labels`, as it calls them, do not decide it. */
void inherit_loss(sto_settings *settings, const sto_model *start);
void choose_loss(const arguments *given, sto_task_hint task, const char *labels);

void inherit_preparation(sto_settings *settings, const sto_model *start);

/* Checks the output path, reads the data, and settles the loss and the settings that depend on the data. */
training begin_training(const arguments *given);
void end_training(training *job);

/* Fails with the library's message, in which rows, features and classes are given as the user knows them. */
_Noreturn void fail_training(const training *job, const sto_error *error);

/* Like MUST, for calls on the job's data. */
#define MUST_TRAIN(job, call)                                                                                          \
    do {                                                                                                               \
        sto_error error;                                                                                               \
        if ((call) != STO_OK) fail_training((job), &error);                                                            \
    } while (0)

/* The best constant model of all the rows, with the data's preparation and names. */
sto_model *constant_model(const training *job);

/* Saves the model, prints the fit's record followed by `more`, and returns the exit status. Frees `more`. */
int save_and_report(const training *job, sto_model *model, json_t *more);

/* Where a model is to be saved. The caller frees it. */
char *model_path(const arguments *given, bool cut_short);

#endif
