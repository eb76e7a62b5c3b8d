/* stochopt._core: the C calls, nearly one to one. The Python modules convert arrays and check their shapes first. */
#ifndef STO_PYTHON_BINDING_H
#define STO_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "stochopt.h"

/* ---- module.c ---- */

/* Raises `error`, unless a callback has raised something already. Returns NULL. */
PyObject *sto_py_raise(const sto_error *error);

/* ---- arrays.c ---- */

/* The arrays that one call has borrowed. Start from {0}; after a failure, later loans give NULL. */
typedef struct sto_py_loans {
    Py_buffer buffers[12];
    int count;
    bool failed;
} sto_py_loans;

/* None gives NULL. */
void *sto_py_borrow(sto_py_loans *loans, PyObject *array);
/* These take a stochopt._input.Matrix and a stochopt._input.Data. */
sto_matrix sto_py_borrow_matrix(sto_py_loans *loans, PyObject *matrix);
sto_data sto_py_borrow_data(sto_py_loans *loans, PyObject *data);
void sto_py_repay(sto_py_loans *loans);

bool sto_py_prepare_views(void);
/* Writable bytes that belong to `owner`, and keep it alive. NULL memory gives None. */
PyObject *sto_py_view(PyObject *owner, const void *memory, int64_t size);

/* ---- blas.c ---- */

/* Finds SciPy's BLAS and LAPACK, or raises. */
bool sto_py_prepare_blas(void);
const sto_blas *sto_py_blas(void);

/* ---- settings.c ---- */

/* A converter for "O&". */
int sto_py_to_settings(PyObject *capsule, void *settings);
/* The settings that were given, as a dict. */
PyObject *sto_py_given_settings(const sto_settings *settings);

/* ---- watch.c ---- */

/* Runs a call without the GIL, while keeping its history, answering Ctrl-C and reporting to `callback`. */
typedef struct sto_py_watch {
    PyObject *callback; /* takes a row of the history, and returns true to stop; or None */
    PyThreadState *thread;
    sto_settings *settings;
    double *history;
    size_t rows, capacity;
    double last_check;
    bool raised;
} sto_py_watch;

void sto_py_watch_begin(sto_py_watch *watch, sto_settings *settings, PyObject *callback);
/* Returns the history as bytes, or raises what the call or a callback failed with. */
PyObject *sto_py_watch_end(sto_py_watch *watch, sto_status status, const sto_error *error);

/* ---- linear.c ---- */

int sto_py_to_model(PyObject *capsule, void *model);
/* Takes ownership, even on failure. */
PyObject *sto_py_own_model(sto_model *model);

/* Each file's functions. */
extern PyMethodDef sto_py_settings_methods[], sto_py_linear_methods[], sto_py_select_methods[], sto_py_store_methods[];

#endif
