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

/* Raises `error`, unless a callback has raised something already. Returns null. */
PyObject *sto_py_raise(const sto_error *error);
/* Fills `error`, which needs no GIL. */
sto_status sto_py_out_of_memory(sto_error *error);

/* Takes ownership of `item`. On failure, drops the list. */
void sto_py_append(PyObject **list, PyObject *item);

/* ---- arrays.c ---- */

/* The arrays that one call has borrowed. Start from {}; after a failure, later loans give null. */
typedef struct sto_py_loans {
    Py_buffer buffers[12];
    int count;
    bool failed;
} sto_py_loans;

/* None gives null. */
void *sto_py_borrow(sto_py_loans *loans, PyObject *array);
/* These take a stochopt._input.Matrix and a stochopt._input.Data. */
sto_matrix sto_py_borrow_matrix(sto_py_loans *loans, PyObject *matrix);
sto_data sto_py_borrow_data(sto_py_loans *loans, PyObject *data);
void sto_py_repay(sto_py_loans *loans);

bool sto_py_prepare_views();
/* Writable bytes that belong to `owner`, and keep it alive; with no owner, a copy. Null memory gives None. */
PyObject *sto_py_view(PyObject *owner, const void *memory, int64_t size);
/* The sizes and views of a stochopt._read._Raw. */
PyObject *sto_py_view_data(PyObject *owner, const sto_data *data);

/* ---- blas.c ---- */

/* Finds SciPy's BLAS and LAPACK, or raises. */
bool sto_py_prepare_blas();
const sto_blas *sto_py_blas();

/* ---- dlpack.c ---- */

typedef struct sto_py_exporter {
    PyTypeObject *type;   /* of a tensor */
    const void *exchange; /* DLPack's table of C functions, or null */
    PyObject *to_capsule; /* the slower way */
    PyObject *held;       /* a list, which keeps all that was read alive */
} sto_py_exporter;

/* A converter for "O&", from a tuple in the order of the fields. */
int sto_py_to_exporter(PyObject *tuple, void *exporter);

/* Reads a stochopt.torch._Entry, if its tensors can be stepped where they lie. If not, it may also have raised. */
bool sto_py_read_in_place(const sto_py_exporter *exporter, PyObject *row, sto_tensor *tensor, double **counter);

/* ---- settings.c ---- */

/* A converter for "O&". */
int sto_py_to_settings(PyObject *capsule, void *settings);
/* The settings that were given, as a dict. */
PyObject *sto_py_given_settings(const sto_settings *settings);

/* ---- watch.c ---- */

/* Keeps the history of a long call, answers Ctrl-C and reports to `callback`. */
typedef struct sto_py_watch {
    PyObject *callback;    /* takes a row of the history, and returns true to stop; or None */
    PyThreadState *thread; /* null if the GIL is kept */
    sto_settings *settings;
    double *history;
    size_t rows, capacity;
    double last_check;
    bool raised;
} sto_py_watch;

typedef enum sto_py_gil { STO_PY_RELEASE_GIL, STO_PY_KEEP_GIL } sto_py_gil;

void sto_py_watch_begin(sto_py_watch *watch, sto_settings *settings, PyObject *callback, sto_py_gil gil);
/* Returns the history as bytes, or raises what the call or a callback failed with. */
PyObject *sto_py_watch_end(sto_py_watch *watch, sto_status status, const sto_error *error);

/* ---- linear.c ---- */

/* A converter for "O&". None gives null. */
int sto_py_to_model(PyObject *capsule, void *model);
/* Takes ownership, even on failure. */
PyObject *sto_py_own_model(sto_model *model);

/* ---- store.c ---- */

/* Frees `bytes`. */
PyObject *sto_py_own_bytes(void *bytes, size_t size);

/* ---- online.c ---- */

/* The fields of a stochopt.Regret. */
PyObject *sto_py_regret(const sto_regret *regret);

/* Each file's functions. */
extern PyMethodDef sto_py_settings_methods[], sto_py_linear_methods[], sto_py_select_methods[], sto_py_store_methods[],
    sto_py_read_methods[], sto_py_optimizer_methods[], sto_py_minimize_methods[], sto_py_online_methods[],
    sto_py_compare_methods[], sto_py_team_methods[];

#endif
