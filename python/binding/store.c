/* Model files, on disk and as bytes, and the names that they hold. */
#include "binding.h"

static PyObject *save_model(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_model *model;
    PyObject *path;
    if (!PyArg_ParseTuple(arguments, "O&O&", sto_py_to_model, &model, PyUnicode_FSConverter, &path)) return NULL;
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
    if (!sto_py_to_model(capsule, &model)) return NULL;
    void *bytes;
    size_t size;
    sto_error error;
    if (sto_model_to_bytes(model, &bytes, &size, &error) != STO_OK) return sto_py_raise(&error);
    return sto_py_own_bytes(bytes, size);
}

static PyObject *model_from_bytes(PyObject *Py_UNUSED(module), PyObject *stored) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(stored, &bytes, &size) < 0) return NULL;
    sto_model *model;
    sto_error error;
    if (sto_model_from_bytes(bytes, (size_t)size, &model, &error) == STO_OK) return sto_py_own_model(model);
    if (error.status == STO_ERROR_FILE) error.status = STO_ERROR_DATA; /* bad bytes are a ValueError */
    return sto_py_raise(&error);
}

static PyObject *feature_name(const sto_model *model, int64_t feature) {
    const int64_t length = sto_model_feature_name(model, feature, NULL, 0);
    char *text = PyMem_Malloc((size_t)length + 1);
    if (!text) return PyErr_NoMemory();
    sto_model_feature_name(model, feature, text, length + 1);
    PyObject *name = PyUnicode_FromStringAndSize(text, length);
    PyMem_Free(text);
    return name;
}

static PyObject *feature_names(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    PyObject *names = sto_py_to_model(capsule, &model) ? PyList_New(0) : NULL;
    for (int64_t j = 0; names && j < sto_model_describe(model)->features; j++) {
        sto_py_append(&names, feature_name(model, j));
    }
    return names;
}

/* None for each class if the labels are numbers. */
static PyObject *class_names(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    PyObject *names = sto_py_to_model(capsule, &model) ? PyList_New(0) : NULL;
    for (int64_t k = 0; names && k < sto_model_describe(model)->classes; k++) {
        const double value = sto_model_describe(model)->class_values[k];
        sto_py_append(&names, Py_BuildValue("z", sto_model_class_name(model, value)));
    }
    return names;
}

PyMethodDef sto_py_store_methods[] = {
    {"save_model", save_model, METH_VARARGS, NULL},       {"model_to_bytes", model_to_bytes, METH_O, NULL},
    {"model_from_bytes", model_from_bytes, METH_O, NULL}, {"feature_names", feature_names, METH_O, NULL},
    {"class_names", class_names, METH_O, NULL},           {0},
};
