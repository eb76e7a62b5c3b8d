/* Races of solvers. */
#include "binding.h"

static PyObject *trace_list(const sto_run *run, int64_t seeds) {
    PyObject *traces = PyList_New(0);
    for (const sto_trace *trace = run->traces; traces && trace < run->traces + seeds; trace++) {
        sto_py_append(&traces, Py_BuildValue("Ly#", (long long)trace->seed, (const char *)trace->points,
                                             (Py_ssize_t)((size_t)trace->count * sizeof *trace->points)));
    }
    return traces;
}

/* Each run is its row of the table, and its traces. */
static PyObject *run_list(const sto_comparison *comparison) {
    PyObject *runs = PyList_New(0);
    for (const sto_run *run = comparison->runs; runs && run < comparison->runs + comparison->count; run++) {
        sto_py_append(&runs, Py_BuildValue("{ss sd sL sd sd sd sd sd sd sd sd}N", "run", run->name, "step", run->step,
                                           "diverged", (long long)run->diverged, "passes_1e-2", run->passes[0],
                                           "passes_1e-4", run->passes[1], "passes_1e-6", run->passes[2], "seconds_1e-2",
                                           run->seconds[0], "seconds_1e-4", run->seconds[1], "seconds_1e-6",
                                           run->seconds[2], "distance", run->distance, "held_out_loss",
                                           run->held_out_loss, trace_list(run, comparison->seeds)));
    }
    return runs;
}

/* `rows` is room for the split, or null to hold out nothing. */
static PyObject *watch_race(const sto_data *data, sto_settings *settings, sto_race race, double share, int64_t *rows) {
    sto_split split = {.training = *data};
    sto_comparison *comparison = nullptr;
    sto_py_watch watch;
    sto_error error;
    sto_py_watch_begin(&watch, settings, Py_None, STO_PY_RELEASE_GIL);
    sto_status status = rows ? sto_holdout(data, settings, share, rows, &split, &error) : STO_OK;
    race.held_out = rows ? &split.held_out : nullptr;
    if (status == STO_OK) status = sto_compare(&split.training, settings, &race, &comparison, &error);
    PyObject *history = sto_py_watch_end(&watch, status, &error), *result = nullptr;
    if (history && comparison) {
        const sto_model_info *best = sto_model_describe(comparison->optimum);
        result = Py_BuildValue("Nddsd", run_list(comparison), best->objective, best->gap, sto_stop_name(best->stop),
                               comparison->held_out_loss);
    }
    Py_XDECREF(history);
    sto_comparison_free(comparison);
    return result;
}

static PyObject *compare(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *arrays, *names, *start, *room;
    sto_settings *settings;
    const char *runs[STO_MOST_RUNS];
    sto_race race = {.runs = runs};
    double share;
    if (!PyArg_ParseTuple(arguments, "OO&O!L(OL)(dO)", &arrays, sto_py_to_settings, &settings, &PyTuple_Type, &names,
                          &race.seeds, &start, &race.start_count, &share, &room)) {
        return nullptr;
    }
    race.run_count = PyTuple_Size(names); /* the library refuses too many before it reads any */
    for (int i = 0; i < race.run_count && i < STO_MOST_RUNS; i++) {
        if (!PyArg_Parse(PyTuple_GetItem(names, i), "s", &runs[i])) return nullptr;
    }
    sto_py_loans loans = {};
    const sto_data data = sto_py_borrow_data(&loans, arrays);
    race.start = sto_py_borrow(&loans, start);
    int64_t *rows = sto_py_borrow(&loans, room);
    PyObject *result = loans.failed ? nullptr : watch_race(&data, settings, race, share, rows);
    sto_py_repay(&loans);
    return result;
}

PyMethodDef sto_py_compare_methods[] = {
    {"compare", compare, METH_VARARGS, nullptr},
    {},
};
