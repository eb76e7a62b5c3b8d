/* The fuzz targets. libfuzzer.c runs one under libFuzzer, and test_mutations.c runs all from a fixed seed.
 * A target aborts when the library breaks a promise, and leaves the rest to the sanitizers. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdio.h>
#include <stdlib.h>

#include "io/store/bytes.h"
#include "support/memory.h"

typedef struct fuzz_target {
    const char *name;
    /* Appends the seed with this number, or returns false after the last. */
    bool (*seed)(int number, sto_packer *input);
    /* Returns whether the library accepted the input. */
    bool (*run)(const unsigned char *input, size_t size);
} fuzz_target;

extern const fuzz_target libsvm_target, table_target, vw_target;
extern const fuzz_target model_target, resume_target, online_target, cache_target;

/* Ends with null. */
extern const fuzz_target *const fuzz_targets[];

/* ---- Scripts: a line of settings, a training file, a form feed, and a later file ---- */

extern const char *const libsvm_scripts[], *const table_scripts[], *const vw_scripts[];

typedef struct script {
    sto_settings *settings;
    memory training, later;
} script;

/* Leaves out the settings that are wrong, or that would only make a run slow. The caller frees the rest. */
script script_of(const char *text, size_t size);

/* In place of a stream's default, 2^20 features. */
void hash_into_few(sto_settings *settings);

/* ---- What users do with things that loaded ---- */

/* Whether the call succeeded. If not, it must have said why. */
bool succeeded(sto_status status, const sto_error *error);

static inline void promise(bool kept, const char *what) {
    if (kept) return;
    fprintf(stderr, "Broken promise: %s\n", what);
    abort();
}

/* Null if the fit is refused, or would be slow. */
sto_model *fit_briefly(const sto_dataset *dataset, const sto_settings *settings, const sto_model *start);

void inspect_dataset(const sto_dataset *dataset);
void use_model(const sto_model *model, const sto_settings *settings, memory text);
void learn_stream(sto_stream *stream, sto_online *online);
void check_learner_reloads(const sto_online *online);

#endif
