/* What a command is, and what it is given. To add one, write it in commands/ and list it in main.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "stochopt.h"

typedef struct arguments {
    char **words; /* the command line as typed */
    const char *model;
    const char **data;
    int data_count;
    sto_settings *settings;

    /* The options that are not settings of the library. Texts are null unless given. */
    char *output, *encoding, *holdout, *valid, *init, *top, *checkpoint_every, *predictions;
    char *trace, *plot, *start, *seeds;
    bool standardize, proba, scores, json, quiet, resume;

    /* Array settings whose text names features or classes, and so must wait for the data. */
    char *lower, *upper, *penalty_factors, *class_weights;
} arguments;

typedef struct command {
    const char *name, *summary;
    bool takes_model, takes_data;
    const char *makes;         /* what -o names, unless it is a MODEL */
    unsigned scope;            /* takes the settings of these STO_FOR_ calls as options, */
    const char *also, *except; /* with and without these, between spaces */
    int (*run)(const arguments *given);
} command;

/* How a file is written, which may differ from the training file. The rest of the preparation is in the model. */
#define LAYOUT_OPTIONS "encoding format separator header decimal date_order skip_bad_rows"

#endif
