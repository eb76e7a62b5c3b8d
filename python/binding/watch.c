#include "binding.h"

enum { FIELDS = 5 }; /* of a row of the history: part, epoch, objective, gap, seconds */

/* Taking the GIL can mean waiting for another thread's turn to end, so short epochs do not each take it. */
static constexpr double SECONDS_BETWEEN_CHECKS = 0.04;

static bool record(sto_py_watch *watch, const sto_progress *progress) {
    if (watch->rows == watch->capacity) {
        const size_t capacity = 2 * watch->capacity + 32;
        double *history = realloc(watch->history, capacity * FIELDS * sizeof *history);
        if (!history) return false;
        watch->history = history;
        watch->capacity = capacity;
    }
    const double row[FIELDS] = {(double)progress->part, (double)progress->epoch, progress->objective, progress->gap,
                                progress->seconds};
    memcpy(watch->history + FIELDS * watch->rows++, row, sizeof row);
    return true;
}

static bool report(const sto_py_watch *watch, const sto_progress *progress) {
    PyObject *answer =
        PyObject_CallFunction(watch->callback, "LLddd", (long long)progress->part, (long long)progress->epoch,
                              progress->objective, progress->gap, progress->seconds);
    const bool stop = answer == Py_True;
    Py_XDECREF(answer);
    return stop;
}

static bool on_progress(const sto_progress *progress, void *user) {
    sto_py_watch *watch = user;
    if (watch->raised) return true;
    const bool recorded = !progress->epoch_ended || record(watch, progress);
    const bool reports = progress->epoch_ended && watch->callback != Py_None;
    if (recorded && !reports && fabs(progress->seconds - watch->last_check) < SECONDS_BETWEEN_CHECKS) return false;
    watch->last_check = progress->seconds;

    if (watch->thread) PyEval_RestoreThread(watch->thread);
    if (!recorded) PyErr_NoMemory();
    const bool stop = !PyErr_Occurred() && PyErr_CheckSignals() == 0 && reports && report(watch, progress);
    watch->raised = PyErr_Occurred() != nullptr;
    if (watch->thread) PyEval_SaveThread();
    return stop || watch->raised;
}

void sto_py_watch_begin(sto_py_watch *watch, sto_settings *settings, PyObject *callback, sto_py_gil gil) {
    sto_settings_set_progress(settings, on_progress, watch);
    *watch = (sto_py_watch){.callback = callback, .settings = settings};
    if (gil == STO_PY_RELEASE_GIL) watch->thread = PyEval_SaveThread();
}

PyObject *sto_py_watch_end(sto_py_watch *watch, sto_status status, const sto_error *error) {
    if (watch->thread) PyEval_RestoreThread(watch->thread);
    sto_settings_set_progress(watch->settings, nullptr, nullptr);
    const Py_ssize_t size = (Py_ssize_t)(watch->rows * FIELDS * sizeof(double));
    PyObject *history = status != STO_OK || PyErr_Occurred()
                            ? sto_py_raise(error)
                            : PyBytes_FromStringAndSize((const char *)watch->history, size);
    free(watch->history);
    return history;
}
