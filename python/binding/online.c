/* The online learner and its regret. */
#include "binding.h"

static const char CAPSULE[] = "stochopt.online";

static void free_online(PyObject *capsule) { sto_online_free(PyCapsule_GetPointer(capsule, CAPSULE)); }

static int to_online(PyObject *capsule, void *online) {
    return (*(sto_online **)online = PyCapsule_GetPointer(capsule, CAPSULE)) != nullptr;
}

static PyObject *own_online(sto_online *online) {
    PyObject *capsule = PyCapsule_New(online, CAPSULE, free_online);
    if (!capsule) sto_online_free(online);
    return capsule;
}

static PyObject *new_online(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_settings *settings;
    sto_model *start;
    if (!PyArg_ParseTuple(arguments, "O&O&", sto_py_to_settings, &settings, sto_py_to_model, &start)) return nullptr;
    sto_settings_set_start(settings, start);
    sto_online *online;
    sto_error error;
    return sto_online_new(settings, &online, &error) == STO_OK ? own_online(online) : sto_py_raise(&error);
}

static PyObject *learn(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_online *online;
    PyObject *arrays;
    if (!PyArg_ParseTuple(arguments, "O&O", to_online, &online, &arrays)) return nullptr;
    sto_py_loans loans = {};
    const sto_data data = sto_py_borrow_data(&loans, arrays);
    sto_error error = {};
    PyThreadState *thread = PyEval_SaveThread();
    const bool done = !loans.failed && sto_online_learn(online, &data, nullptr, nullptr, &error) == STO_OK;
    PyEval_RestoreThread(thread);
    sto_py_repay(&loans);
    return done ? Py_NewRef(Py_None) : sto_py_raise(&error);
}

static PyObject *online_model(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_online *online;
    if (!to_online(capsule, &online)) return nullptr;
    sto_model *model;
    sto_error error;
    return sto_online_model(online, &model, &error) == STO_OK ? sto_py_own_model(model) : sto_py_raise(&error);
}

static PyObject *online_to_bytes(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_online *online;
    if (!to_online(capsule, &online)) return nullptr;
    void *bytes;
    size_t size;
    sto_error error;
    if (sto_online_to_bytes(online, &bytes, &size, &error) != STO_OK) return sto_py_raise(&error);
    return sto_py_own_bytes(bytes, size);
}

static PyObject *online_from_bytes(PyObject *Py_UNUSED(module), PyObject *stored) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(stored, &bytes, &size) < 0) return nullptr;
    sto_online *online;
    sto_error error;
    const sto_status status = sto_online_from_bytes(bytes, (size_t)size, &online, &error);
    return status == STO_OK ? own_online(online) : sto_py_raise(&error);
}

PyObject *sto_py_regret(const sto_regret *regret) {
    return Py_BuildValue("ddddds", regret->suffered, regret->best, regret->regret, regret->average, regret->slack,
                         sto_stop_name(regret->stop));
}

static PyObject *online_regret(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_online *online;
    PyObject *arrays;
    if (!PyArg_ParseTuple(arguments, "O&O", to_online, &online, &arrays)) return nullptr;
    /* The solve in hindsight uses the learner's own settings, which after unpickling have no BLAS. */
    sto_settings *settings = (sto_settings *)sto_online_settings(online);
    sto_settings_set_blas(settings, sto_py_blas());
    sto_py_loans loans = {};
    const sto_data data = sto_py_borrow_data(&loans, arrays);
    sto_regret regret;
    PyObject *history = nullptr;
    if (!loans.failed) {
        sto_py_watch watch;
        sto_error error;
        sto_py_watch_begin(&watch, settings, Py_None, STO_PY_RELEASE_GIL);
        history = sto_py_watch_end(&watch, sto_online_regret(online, &data, nullptr, &regret, &error), &error);
    }
    sto_py_repay(&loans);
    if (!history) return nullptr;
    Py_DECREF(history);
    return sto_py_regret(&regret);
}

PyMethodDef sto_py_online_methods[] = {
    {"new_online", new_online, METH_VARARGS, nullptr},
    {"learn", learn, METH_VARARGS, nullptr},
    {"online_model", online_model, METH_O, nullptr},
    {"online_to_bytes", online_to_bytes, METH_O, nullptr},
    {"online_from_bytes", online_from_bytes, METH_O, nullptr},
    {"online_regret", online_regret, METH_VARARGS, nullptr},
    {},
};
