/* Fits and models. */
#include "binding.h"

static const char CAPSULE[] = "stochopt.model";

static void free_model(PyObject *capsule) { sto_model_free(PyCapsule_GetPointer(capsule, CAPSULE)); }

int sto_py_to_model(PyObject *capsule, void *model) {
    *(sto_model **)model = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, CAPSULE);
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
    sto_model *start, *model = NULL;
    if (!PyArg_ParseTuple(arguments, "OO&O&O", &arrays, sto_py_to_settings, &settings, sto_py_to_model, &start,
                          &callback)) {
        return NULL;
    }
    sto_settings_set_start(settings, start);
    sto_py_loans loans = {0};
    const sto_data data = sto_py_borrow_data(&loans, arrays);
    PyObject *history = NULL;
    if (!loans.failed) {
        sto_py_watch watch;
        sto_error error;
        sto_py_watch_begin(&watch, settings, callback, STO_PY_RELEASE_GIL);
        history = sto_py_watch_end(&watch, sto_fit(&data, settings, &model, &error), &error);
    }
    sto_py_repay(&loans);
    if (history) return Py_BuildValue("NN", sto_py_own_model(model), history);
    sto_model_free(model);
    return NULL;
}

static PyObject *doubles(PyObject *owner, const double *values, int64_t count) {
    return sto_py_view(owner, values, count * (int64_t)sizeof *values);
}

/* Returns views of the classes, weights and intercepts, and the fields of a stochopt._model.Record. */
static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    if (!sto_py_to_model(capsule, &model)) return NULL;
    const sto_model_info *info = sto_model_describe(model);
    return Py_BuildValue("NNN(ddsdsddLLd)", doubles(capsule, info->class_values, info->classes),
                         doubles(capsule, info->coef, info->outputs * info->features),
                         doubles(capsule, info->intercept, info->outputs), info->penalty.l2, info->penalty.l1,
                         info->engine, info->step, sto_stop_name(info->stop), info->objective, info->gap,
                         (long long)info->epochs, (long long)info->rows, info->seconds);
}

static PyObject *model_settings(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    return sto_py_to_model(capsule, &model) ? sto_py_given_settings(sto_model_settings(model)) : NULL;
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
    sto_model_info info = {0};
    const char *stop;
    if (!PyArg_ParseTuple(arguments, "O&(LLL)OOO(ddsdsddLLd)", sto_py_to_settings, &settings, &info.classes,
                          &info.outputs, &info.features, &classes, &coef, &intercept, &info.penalty.l2,
                          &info.penalty.l1, &info.engine, &info.step, &stop, &info.objective, &info.gap, &info.epochs,
                          &info.rows, &info.seconds)) {
        return NULL;
    }
    sto_py_loans loans = {0};
    info.stop = stop_called(stop);
    info.class_values = sto_py_borrow(&loans, classes);
    info.coef = sto_py_borrow(&loans, coef);
    info.intercept = sto_py_borrow(&loans, intercept);
    sto_model *model;
    sto_error error = {0};
    const bool made = !loans.failed && sto_model_new(&info, settings, &model, &error) == STO_OK;
    sto_py_repay(&loans);
    return made ? sto_py_own_model(model) : sto_py_raise(&error);
}

PyMethodDef sto_py_linear_methods[] = {
    {"fit", fit, METH_VARARGS, NULL},
    {"describe", describe, METH_O, NULL},
    {"model_settings", model_settings, METH_O, NULL},
    {"new_model", new_model, METH_VARARGS, NULL},
    {0},
};
