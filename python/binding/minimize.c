/* sto_minimize, and the Python functions that it and sto_optimizer call. Those get copies, which they may keep. */
#include "binding.h"

static PyObject *copy_of(const void *values, int64_t count) {
    return values ? PyByteArray_FromStringAndSize(values, count * 8) : Py_NewRef(Py_None);
}

/* Stores what a function returned, a number and an array of `size` doubles, and returns the callback's status. */
static int take_answer(PyObject *answer, double *number, double *array, int64_t size) {
    Py_buffer buffer;
    const bool parsed = answer && PyArg_ParseTuple(answer, "dy*", number, &buffer);
    const bool copied = parsed && PyBuffer_ToContiguous(array, &buffer, size * (int64_t)sizeof *array, 'C') == 0;
    if (parsed) PyBuffer_Release(&buffer);
    Py_XDECREF(answer);
    return !copied;
}

/* A NaN makes the library fail the call, and the exception is raised then. */
static double call_schedule(int64_t t, void *function) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *answer = PyErr_Occurred() ? nullptr : PyObject_CallFunction(function, "L", (long long)t);
    const double factor = answer ? PyFloat_AsDouble(answer) : NAN;
    const bool failed = PyErr_Occurred() != nullptr;
    Py_XDECREF(answer);
    PyGILState_Release(gil);
    return failed ? NAN : factor;
}

static int call_projection(double *x, const double *metric, int64_t size, void *function) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    double unused;
    PyObject *answer =
        PyErr_Occurred() ? nullptr : PyObject_CallFunction(function, "NN", copy_of(x, size), copy_of(metric, size));
    const int status = take_answer(answer, &unused, x, size);
    PyGILState_Release(gil);
    return status;
}

/* The caller keeps both functions alive. */
static PyObject *set_functions(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_settings *settings;
    PyObject *schedule, *projection;
    if (!PyArg_ParseTuple(arguments, "O&OO", sto_py_to_settings, &settings, &schedule, &projection)) return nullptr;
    if (schedule != Py_None) sto_settings_set_schedule(settings, call_schedule, schedule);
    if (projection != Py_None) sto_settings_set_projection(settings, call_projection, projection);
    Py_RETURN_NONE;
}

typedef struct batch_function {
    PyObject *function;
    int64_t dimension;
} batch_function;

static int call_batch(const double *x, const int64_t *samples, int64_t count, double *value, double *gradient,
                      void *user) {
    const batch_function *batch = user;
    if (PyErr_Occurred()) return 1;
    PyObject *answer =
        PyObject_CallFunction(batch->function, "NN", copy_of(x, batch->dimension), copy_of(samples, count));
    return take_answer(answer, value, gradient, batch->dimension);
}

static PyObject *run_minimize(const sto_objective *objective, sto_settings *settings, double *x, PyObject *callback) {
    sto_py_watch watch;
    sto_result result;
    sto_error error;
    sto_py_watch_begin(&watch, settings, callback, STO_PY_KEEP_GIL);
    PyObject *history = sto_py_watch_end(&watch, sto_minimize(objective, settings, x, &result, &error), &error);
    if (!history) return nullptr;
    return Py_BuildValue("{ss ss sd sd sd sL sL sL sd sN}", "message", sto_stop_name(result.stop), "solver",
                         result.solver, "fun", result.objective, "gap", result.gap, "step", result.step, "nit",
                         (long long)result.epochs, "steps", (long long)result.steps, "nfev",
                         (long long)result.evaluations, "seconds", result.seconds, "history", history);
}

static PyObject *run_regret(const sto_objective *rounds, sto_settings *settings, double *x, double suffered) {
    sto_regret regret;
    sto_error error;
    const sto_status status = sto_measure_regret(rounds, settings, suffered, x, &regret, &error);
    return status == STO_OK && !PyErr_Occurred() ? sto_py_regret(&regret) : sto_py_raise(&error);
}

/* Given the loss that was suffered, returns the regret in place of the result. */
static PyObject *minimize(PyObject *Py_UNUSED(module), PyObject *arguments) {
    batch_function batch;
    sto_objective objective = {.batch = call_batch, .user = &batch};
    sto_settings *settings;
    double suffered = NAN;
    PyObject *point, *weights, *callback;
    if (!PyArg_ParseTuple(arguments, "OOLLOO&O|d", &batch.function, &point, &objective.dimension, &objective.samples,
                          &weights, sto_py_to_settings, &settings, &callback, &suffered)) {
        return nullptr;
    }
    batch.dimension = objective.dimension;
    sto_py_loans loans = {};
    double *x = sto_py_borrow(&loans, point);
    objective.sampling_weights = sto_py_borrow(&loans, weights);
    PyObject *result = nullptr;
    if (!loans.failed) {
        result = isnan(suffered) ? run_minimize(&objective, settings, x, callback)
                                 : run_regret(&objective, settings, x, suffered);
    }
    sto_py_repay(&loans);
    return result;
}

PyMethodDef sto_py_minimize_methods[] = {
    {"set_functions", set_functions, METH_VARARGS, nullptr},
    {"minimize", minimize, METH_VARARGS, nullptr},
    {},
};
