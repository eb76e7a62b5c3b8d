/* Predictions and cross-validation. */
#include "binding.h"

/* Below this many products, giving up the GIL would cost more than it frees. */
enum { SHORT_PREDICTION = 1 << 14 };

static PyObject *prediction_width(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_model *model;
    int kind;
    if (!PyArg_ParseTuple(arguments, "O&i", sto_py_to_model, &model, &kind)) return nullptr;
    return PyLong_FromLongLong(sto_prediction_width(model, kind));
}

static PyObject *predict(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_model *model;
    PyObject *matrix, *offset_array, *out_array;
    int kind, threads;
    if (!PyArg_ParseTuple(arguments, "O&OOiiO", sto_py_to_model, &model, &matrix, &offset_array, &kind, &threads,
                          &out_array)) {
        return nullptr;
    }
    sto_py_loans loans = {};
    const sto_matrix x = sto_py_borrow_matrix(&loans, matrix);
    const double *offsets = sto_py_borrow(&loans, offset_array);
    double *out = sto_py_borrow(&loans, out_array);
    const bool is_short = (x.row_starts ? x.entries : x.rows * x.columns) < SHORT_PREDICTION;
    PyThreadState *thread = is_short ? nullptr : PyEval_SaveThread();
    sto_error error = {};
    const bool done = !loans.failed && sto_predict(model, &x, offsets, kind, threads, out, &error) == STO_OK;
    if (thread) PyEval_RestoreThread(thread);
    sto_py_repay(&loans);
    return done ? Py_NewRef(Py_None) : sto_py_raise(&error);
}

/* The caller's own penalties and folds. The folds are runs of `rows`: training, held out, training, and so on. */
typedef struct plan {
    const sto_penalty *penalties;
    int64_t penalty_count, folds;
    const int64_t *rows, *run_sizes;
} plan;

static sto_status run_plan(const sto_data *data, const sto_settings *settings, const plan *asked, sto_curve **curve,
                           sto_model **model, sto_error *error) {
    if (!asked->rows) return sto_tune(data, settings, asked->penalties, asked->penalty_count, curve, model, error);
    sto_split *splits = calloc((size_t)asked->folds, sizeof *splits);
    if (!splits) return sto_py_out_of_memory(error);
    const int64_t *rows = asked->rows;
    for (int64_t run = 0; run < 2 * asked->folds; rows += asked->run_sizes[run++]) {
        sto_data *part = run % 2 ? &splits[run / 2].held_out : &splits[run / 2].training;
        *part = (sto_data){.subset = rows, .subset_size = asked->run_sizes[run]};
    }
    const sto_status status = sto_tune_splits(data, settings, splits, asked->folds, asked->penalties,
                                              asked->penalty_count, curve, model, error);
    free(splits);
    return status;
}

static PyObject *curve_points(const sto_curve *curve) {
    PyObject *points = PyList_New(0);
    for (int64_t i = 0; points && i < curve->count; i++) {
        const sto_curve_point *point = &curve->points[i];
        const sto_metrics *scores = &point->held_out;
        sto_py_append(&points, Py_BuildValue("{sd sd sd sd sd sd sd sd sd sd sL}", "l2", point->penalty.l2, "l1",
                                             point->penalty.l1, "loss", scores->loss, "loss_error", point->loss_error,
                                             "accuracy", scores->accuracy, "auc", scores->auc, "rmse", scores->rmse,
                                             "mae", scores->mae, "r2", scores->r2, "nonzeros", point->nonzeros,
                                             "short_of_tol", (long long)point->short_of_tol));
    }
    return points;
}

static PyObject *watch_plan(const sto_data *data, sto_settings *settings, const plan *asked, PyObject *callback) {
    sto_curve *curve = nullptr;
    sto_model *model = nullptr;
    sto_py_watch watch;
    sto_error error;
    sto_py_watch_begin(&watch, settings, callback, STO_PY_RELEASE_GIL);
    PyObject *history = sto_py_watch_end(&watch, run_plan(data, settings, asked, &curve, &model, &error), &error);
    PyObject *result = nullptr;
    if (history && curve) {
        result = Py_BuildValue("NNNL", sto_py_own_model(model), history, curve_points(curve), (long long)curve->best);
    } else {
        sto_model_free(model);
    }
    sto_curve_free(curve);
    return result;
}

static PyObject *tune(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *arrays, *penalties, *rows, *run_sizes, *callback;
    sto_settings *settings;
    plan asked;
    if (!PyArg_ParseTuple(arguments, "OO&(OL)(OOL)O", &arrays, sto_py_to_settings, &settings, &penalties,
                          &asked.penalty_count, &rows, &run_sizes, &asked.folds, &callback)) {
        return nullptr;
    }
    sto_py_loans loans = {};
    const sto_data data = sto_py_borrow_data(&loans, arrays);
    asked.penalties = sto_py_borrow(&loans, penalties);
    asked.rows = sto_py_borrow(&loans, rows);
    asked.run_sizes = sto_py_borrow(&loans, run_sizes);
    PyObject *result = loans.failed ? nullptr : watch_plan(&data, settings, &asked, callback);
    sto_py_repay(&loans);
    return result;
}

PyMethodDef sto_py_select_methods[] = {
    {"prediction_width", prediction_width, METH_VARARGS, nullptr},
    {"predict", predict, METH_VARARGS, nullptr},
    {"tune", tune, METH_VARARGS, nullptr},
    {},
};
