/* Model files, on disk and as bytes, and the names that they hold. */
#include "binding.h"

static PyObject *save_model(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_model *model;
    PyObject *path;
    if (!PyArg_ParseTuple(arguments, "O&O&", sto_py_to_model, &model, PyUnicode_FSConverter, &path)) return nullptr;
    sto_error error;
    const sto_status status = sto_model_save(model, PyBytes_AsString(path), &error);
    Py_DECREF(path);
    return status == STO_OK ? Py_NewRef(Py_None) : sto_py_raise(&error);
}

PyObject *sto_py_own_bytes(void *bytes, size_t size) {
    PyObject *stored = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    free(bytes);
    return stored;
}

static PyObject *model_to_bytes(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    if (!sto_py_to_model(capsule, &model)) return nullptr;
    void *bytes;
    size_t size;
    sto_error error;
    if (sto_model_to_bytes(model, &bytes, &size, &error) != STO_OK) return sto_py_raise(&error);
    return sto_py_own_bytes(bytes, size);
}

static PyObject *loaded(sto_model *model, sto_error *error) {
    if (model) return sto_py_own_model(model);
    if (error->status == STO_ERROR_FILE) error->status = STO_ERROR_DATA; /* bad bytes are a ValueError */
    return sto_py_raise(error);
}

static PyObject *load_model(PyObject *Py_UNUSED(module), PyObject *name) {
    PyObject *path;
    if (!PyUnicode_FSConverter(name, (void *)&path)) return nullptr;
    const char *bytes = PyBytes_AsString(path);
    sto_model *model;
    sto_error error;
    PyThreadState *thread = PyEval_SaveThread();
    sto_model_load(bytes, &model, &error);
    PyEval_RestoreThread(thread);
    Py_DECREF(path);
    return loaded(model, &error);
}

static PyObject *model_from_bytes(PyObject *Py_UNUSED(module), PyObject *stored) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(stored, &bytes, &size) < 0) return nullptr;
    sto_model *model;
    sto_error error;
    sto_model_from_bytes(bytes, (size_t)size, &model, &error);
    return loaded(model, &error);
}

static PyObject *feature_name(const sto_model *model, int64_t feature) {
    const int64_t length = sto_model_feature_name(model, feature, nullptr, 0);
    char *text = PyMem_Malloc((size_t)length + 1);
    if (!text) return PyErr_NoMemory();
    sto_model_feature_name(model, feature, text, length + 1);
    PyObject *name = PyUnicode_FromStringAndSize(text, length);
    PyMem_Free(text);
    return name;
}

static PyObject *feature_names(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    PyObject *names = sto_py_to_model(capsule, &model) ? PyList_New(0) : nullptr;
    for (int64_t j = 0; names && j < sto_model_describe(model)->features; j++) {
        sto_py_append(&names, feature_name(model, j));
    }
    return names;
}

/* None for each class if the labels are numbers. */
static PyObject *class_names(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    PyObject *names = sto_py_to_model(capsule, &model) ? PyList_New(0) : nullptr;
    for (int64_t k = 0; names && k < sto_model_describe(model)->classes; k++) {
        const double value = sto_model_describe(model)->class_values[k];
        sto_py_append(&names, Py_BuildValue("z", sto_model_class_name(model, value)));
    }
    return names;
}

static PyObject *model_format(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    return sto_py_to_model(capsule, &model) ? Py_BuildValue("z", sto_model_format(model)) : nullptr;
}

/* Points into a list of str, which the caller keeps. None gives null, as does a failure. */
static const char **borrow_texts(PyObject *list) {
    const Py_ssize_t count = list == Py_None || PyErr_Occurred() ? -1 : PyList_Size(list);
    if (count < 0) return nullptr;
    const char **texts = (const char **)PyMem_Calloc((size_t)count, sizeof *texts);
    if (!texts) PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++) PyArg_Parse(PyList_GetItem(list, i), "s", &texts[i]);
    return texts;
}

static PyObject *set_names(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_model *model;
    PyObject *lists[3];
    if (!PyArg_ParseTuple(arguments, "O&OOO", sto_py_to_model, &model, &lists[0], &lists[1], &lists[2])) return nullptr;
    const char **names[3];
    for (int i = 0; i < 3; i++) names[i] = borrow_texts(lists[i]);
    sto_error error = {};
    const bool done = !PyErr_Occurred() && sto_model_set_names(model, names[0], names[1], names[2], &error) == STO_OK;
    for (int i = 0; i < 3; i++) PyMem_Free((void *)names[i]);
    return done ? Py_NewRef(Py_None) : sto_py_raise(&error);
}

PyMethodDef sto_py_store_methods[] = {
    {"load_model", load_model, METH_O, nullptr},
    {"save_model", save_model, METH_VARARGS, nullptr},
    {"model_to_bytes", model_to_bytes, METH_O, nullptr},
    {"model_from_bytes", model_from_bytes, METH_O, nullptr},
    {"feature_names", feature_names, METH_O, nullptr},
    {"class_names", class_names, METH_O, nullptr},
    {"model_format", model_format, METH_O, nullptr},
    {"set_names", set_names, METH_VARARGS, nullptr},
    {},
};
