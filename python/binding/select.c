/* Predictions and cross-validation. */
#include "binding.h"

/* Below this many products, giving up the GIL would cost more than it frees. */
enum { SHORT_PREDICTION = 1 << 14 };

static PyObject *prediction_width(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_model *model;
    int kind;
    if (!PyArg_ParseTuple(arguments, "O&i", sto_py_to_model, &model, &kind)) return NULL;
    return PyLong_FromLongLong(sto_prediction_width(model, kind));
}

static PyObject *predict(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_model *model;
    PyObject *matrix, *offset_array, *out_array;
    int kind, threads;
    if (!PyArg_ParseTuple(arguments, "O&OOiiO", sto_py_to_model, &model, &matrix, &offset_array, &kind, &threads,
                          &out_array)) {
        return NULL;
    }
    sto_py_loans loans = {0};
    const sto_matrix x = sto_py_borrow_matrix(&loans, matrix);
    const double *offsets = sto_py_borrow(&loans, offset_array);
    double *out = sto_py_borrow(&loans, out_array);
    const bool is_short = (x.row_starts ? x.entries : x.rows * x.columns) < SHORT_PREDICTION;
    PyThreadState *thread = is_short ? NULL : PyEval_SaveThread();
    sto_error error = {0};
    const bool done = !loans.failed && sto_predict(model, &x, offsets, kind, threads, out, &error) == STO_OK;
    if (thread) PyEval_RestoreThread(thread);
    sto_py_repay(&loans);
    return done ? Py_NewRef(Py_None) : sto_py_raise(&error);
}

PyMethodDef sto_py_select_methods[] = {
    {"prediction_width", prediction_width, METH_VARARGS, NULL},
    {"predict", predict, METH_VARARGS, NULL},
    {0},
};
