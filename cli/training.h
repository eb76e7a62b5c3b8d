/* What every command that fits a model does before and after the fit. */
#ifndef CLI_TRAINING_H
#define CLI_TRAINING_H

#include "command.h"
#include "report.h"

typedef struct training {
    const arguments *given;
    sto_dataset *dataset;
    const sto_data *data;
    sto_model *start; /* from --init, or null */
} training;

/* Checks the output path, reads the data, and settles the loss and the settings that depend on the data. */
training begin_training(const arguments *given);
void end_training(training *job);

/* Fails with the library's message, in which rows, features and classes are given as the user knows them. */
[[noreturn]] void fail_training(const training *job, const sto_error *error);

/* Like MUST, for calls on the job's data. */
#define MUST_TRAIN(job, call)                                                                                          \
    do {                                                                                                               \
        sto_error error;                                                                                               \
        if ((call) != STO_OK) fail_training((job), &error);                                                            \
    } while (0)

/* The best constant model of all the rows, with the data's preparation and names. */
sto_model *constant_model(const training *job);

/* Reads --valid for that model, and scores it at once so that a bad label does not cost a whole fit. */
sto_dataset *read_valid(const training *job, const sto_model *constant);

/* Returns the path. Call it before printing anything, since a closed pipe ends the process. */
char *save_fit(const training *job, sto_model *model);

/* Prints the fit's record followed by `more`, and returns the exit status. Frees `path` and `more`. */
int report_fit(const training *job, const sto_model *model, char *path, json_t *more);

#endif
