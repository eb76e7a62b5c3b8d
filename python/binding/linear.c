/* Fits and models. */
#include "binding.h"

static const char CAPSULE[] = "stochopt.model";

static void free_model(PyObject *capsule) { sto_model_free(PyCapsule_GetPointer(capsule, CAPSULE)); }

int sto_py_to_model(PyObject *capsule, void *model) {
    *(sto_model **)model = capsule == Py_None ? nullptr : PyCapsule_GetPointer(capsule, CAPSULE);
    return !PyErr_Occurred();
}

PyObject *sto_py_own_model(sto_model *model) {
    PyObject *capsule = PyCapsule_New(model, CAPSULE, free_model);
    if (!capsule) sto_model_free(model);
    return capsule;
}

static PyObject *fit(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *arrays, *callback;
    sto_settings *settings;
    sto_model *start, *model = nullptr;
    if (!PyArg_ParseTuple(arguments, "OO&O&O", &arrays, sto_py_to_settings, &settings, sto_py_to_model, &start,
                          &callback)) {
        return nullptr;
    }
    sto_settings_set_start(settings, start);
    sto_py_loans loans = {};
    const sto_data data = sto_py_borrow_data(&loans, arrays);
    PyObject *history = nullptr;
    if (!loans.failed) {
        sto_py_watch watch;
        sto_error error;
        sto_py_watch_begin(&watch, settings, callback, STO_PY_RELEASE_GIL);
        history = sto_py_watch_end(&watch, sto_fit(&data, settings, &model, &error), &error);
    }
    sto_py_repay(&loans);
    if (history) return Py_BuildValue("NN", sto_py_own_model(model), history);
    sto_model_free(model);
    return nullptr;
}

static double number_setting(const sto_settings *settings, const char *name) {
    sto_setting_value value = {};
    sto_settings_get(settings, name, &value, nullptr);
    return value.number;
}

static sto_status fit_grid(const sto_data *data, const sto_settings *settings, int64_t count, sto_model **models,
                           sto_error *error) {
    sto_penalty *grid = calloc((size_t)count, sizeof *grid);
    if (!grid) return sto_py_out_of_memory(error);
    sto_status status = sto_penalty_grid(data, settings, number_setting(settings, "l1_ratio"), count, grid, error);
    if (status == STO_OK) status = sto_fit_path(data, settings, grid, count, models, error);
    free(grid);
    return status;
}

/* With no `penalties`, the library proposes them. Returns the models and their joint history. */
static PyObject *watch_path(const sto_data *data, sto_settings *settings, const sto_penalty *penalties, int64_t count,
                            PyObject *callback) {
    if (!penalties) count = (int64_t)number_setting(settings, "grid");
    sto_model **models = (sto_model **)calloc((size_t)count, sizeof(sto_model *));
    if (!models) return PyErr_NoMemory();
    sto_py_watch watch;
    sto_error error;
    sto_py_watch_begin(&watch, settings, callback, STO_PY_RELEASE_GIL);
    const sto_status status = penalties ? sto_fit_path(data, settings, penalties, count, models, &error)
                                        : fit_grid(data, settings, count, models, &error);
    PyObject *history = sto_py_watch_end(&watch, status, &error);
    PyObject *list = history ? PyList_New(0) : nullptr;
    int64_t owned = 0;
    while (list && owned < count) sto_py_append(&list, sto_py_own_model(models[owned++]));
    while (owned < count) sto_model_free(models[owned++]);
    free((void *)models);
    return history ? Py_BuildValue("NN", list, history) : nullptr;
}

static PyObject *fit_path(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *arrays, *listed, *callback;
    sto_settings *settings;
    long long count;
    if (!PyArg_ParseTuple(arguments, "OO&(OL)O", &arrays, sto_py_to_settings, &settings, &listed, &count, &callback)) {
        return nullptr;
    }
    sto_py_loans loans = {};
    const sto_data data = sto_py_borrow_data(&loans, arrays);
    const sto_penalty *penalties = sto_py_borrow(&loans, listed);
    PyObject *result = loans.failed ? nullptr : watch_path(&data, settings, penalties, count, callback);
    sto_py_repay(&loans);
    return result;
}

static PyObject *doubles(PyObject *owner, const double *values, int64_t count) {
    return sto_py_view(owner, values, count * (int64_t)sizeof *values);
}

/* Returns views of the classes, weights and intercepts, and the fields of a stochopt._model.Record. */
static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    if (!sto_py_to_model(capsule, &model)) return nullptr;
    const sto_model_info *info = sto_model_describe(model);
    return Py_BuildValue("NNN(ddsdsddLLd)", doubles(capsule, info->class_values, info->classes),
                         doubles(capsule, info->coef, info->outputs * info->features),
                         doubles(capsule, info->intercept, info->outputs), info->penalty.l2, info->penalty.l1,
                         info->engine, info->step, sto_stop_name(info->stop), info->objective, info->gap,
                         (long long)info->epochs, (long long)info->rows, info->seconds);
}

static PyObject *model_settings(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    return sto_py_to_model(capsule, &model) ? sto_py_given_settings(sto_model_settings(model)) : nullptr;
}

static sto_stop stop_called(const char *name) {
    sto_stop stop = STO_STOP_CONVERGED;
    while (stop < STO_STOP_NO_FINITE_OPTIMUM && strcmp(sto_stop_name(stop), name) != 0) stop++;
    return stop;
}

/* The reverse of describe. */
static PyObject *new_model(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_settings *settings;
    PyObject *classes, *coef, *intercept;
    sto_model_info info = {};
    const char *stop;
    if (!PyArg_ParseTuple(arguments, "O&(LLL)OOO(ddsdsddLLd)", sto_py_to_settings, &settings, &info.classes,
                          &info.outputs, &info.features, &classes, &coef, &intercept, &info.penalty.l2,
                          &info.penalty.l1, &info.engine, &info.step, &stop, &info.objective, &info.gap, &info.epochs,
                          &info.rows, &info.seconds)) {
        return nullptr;
    }
    sto_py_loans loans = {};
    info.stop = stop_called(stop);
    info.class_values = sto_py_borrow(&loans, classes);
    info.coef = sto_py_borrow(&loans, coef);
    info.intercept = sto_py_borrow(&loans, intercept);
    sto_model *model;
    sto_error error = {};
    const bool made = !loans.failed && sto_model_new(&info, settings, &model, &error) == STO_OK;
    sto_py_repay(&loans);
    return made ? sto_py_own_model(model) : sto_py_raise(&error);
}

PyMethodDef sto_py_linear_methods[] = {
    {"fit", fit, METH_VARARGS, nullptr},
    {"fit_path", fit_path, METH_VARARGS, nullptr},
    {"describe", describe, METH_O, nullptr},
    {"model_settings", model_settings, METH_O, nullptr},
    {"new_model", new_model, METH_VARARGS, nullptr},
    {},
};
