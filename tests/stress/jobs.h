/* Whole jobs through the public calls, from nothing to one number. Each frees all that it made, however it ends. */
#ifndef TESTS_STRESS_JOBS_H
#define TESTS_STRESS_JOBS_H

#include "support/sample.h"

typedef struct job_input {
    const sto_settings *settings;
    sto_data data;
    const char *text;
    const char *path; /* of a file that the job may write */
} job_input;

/* Adds to `answer`, which starts at 0 and depends on all that was computed. */
typedef sto_status (*job)(const job_input *input, double *answer, sto_error *error);

/* On `data`. */
sto_status fit_job(const job_input *input, double *answer, sto_error *error);
sto_status resume_job(const job_input *input, double *answer, sto_error *error);
sto_status path_job(const job_input *input, double *answer, sto_error *error);
sto_status tune_job(const job_input *input, double *answer, sto_error *error);
sto_status compare_job(const job_input *input, double *answer, sto_error *error);
sto_status online_job(const job_input *input, double *answer, sto_error *error);

/* On `text`. */
sto_status read_job(const job_input *input, double *answer, sto_error *error);
sto_status cache_job(const job_input *input, double *answer, sto_error *error);
sto_status stream_job(const job_input *input, double *answer, sto_error *error);

/* On as many parameters as `data` has columns. */
sto_status optimizer_job(const job_input *input, double *answer, sto_error *error);
sto_status minimize_job(const job_input *input, double *answer, sto_error *error);

job_input matrix_input(recipe plan, unsigned layout);

/* Rows of a table with every kind of column, or of LIBSVM or Vowpal Wabbit text. The caller frees them. */
char *table_text(int rows);
char *libsvm_text(int rows);
char *vw_text(int rows);

/* A cmocka group set-up and teardown, which give each test a path as its state. */
int make_scratch_file(void **path);
int remove_scratch_file(void **path);

#endif
