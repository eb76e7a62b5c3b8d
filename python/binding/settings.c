/* Settings to and from a dict, by the library's own table. */
#include "binding.h"

static const char CAPSULE[] = "stochopt.settings";

static void free_settings(PyObject *capsule) { sto_settings_free(PyCapsule_GetPointer(capsule, CAPSULE)); }

int sto_py_to_settings(PyObject *capsule, void *settings) {
    return (*(sto_settings **)settings = PyCapsule_GetPointer(capsule, CAPSULE)) != nullptr;
}

/* `value` is a str, a float, or the bytes of an array of doubles. */
static bool set(sto_settings *settings, const char *name, PyObject *value) {
    sto_error error;
    sto_status status;
    if (PyUnicode_Check(value)) {
        const char *text;
        if (!PyArg_Parse(value, "s", &text)) return false;
        status = sto_settings_set(settings, name, text, &error);
    } else if (PyFloat_Check(value)) {
        status = sto_settings_set_number(settings, name, PyFloat_AsDouble(value), &error);
    } else {
        Py_buffer array;
        if (PyObject_GetBuffer(value, &array, PyBUF_SIMPLE) < 0) return false;
        status = sto_settings_set_array(settings, name, array.buf, array.len / (Py_ssize_t)sizeof(double), &error);
        PyBuffer_Release(&array);
    }
    if (status != STO_OK) sto_py_raise(&error);
    return status == STO_OK;
}

static PyObject *new_settings(PyObject *Py_UNUSED(module), PyObject *values) {
    sto_settings *settings;
    sto_error error;
    if (sto_settings_new(&settings, &error) != STO_OK) return sto_py_raise(&error);
    sto_settings_set_blas(settings, sto_py_blas());
    PyObject *key, *value;
    bool ok = true;
    for (Py_ssize_t position = 0; ok && PyDict_Next(values, &position, &key, &value);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, nullptr);
        ok = name && set(settings, name, value);
    }
    PyObject *capsule = ok ? PyCapsule_New(settings, CAPSULE, free_settings) : nullptr;
    if (!capsule) sto_settings_free(settings);
    return capsule;
}

static PyObject *value_object(sto_setting_kind kind, const sto_setting_value *value) {
    switch (kind) {
    case STO_SETTING_REAL: return PyFloat_FromDouble(value->number);
    case STO_SETTING_INTEGER: return PyLong_FromDouble(value->number);
    case STO_SETTING_FLAG: return PyBool_FromLong(value->number != 0);
    case STO_SETTING_ARRAY:
        return PyByteArray_FromStringAndSize((const char *)value->array, value->count * (Py_ssize_t)sizeof(double));
    default: return Py_BuildValue("z", value->text);
    }
}

/* Takes ownership of `value`. On failure, drops the dict. */
static void put(PyObject **dict, const char *key, PyObject *value) {
    if (!value || PyDict_SetItemString(*dict, key, value) < 0) Py_CLEAR(*dict);
    Py_XDECREF(value);
}

PyObject *sto_py_given_settings(const sto_settings *settings) {
    PyObject *dict = PyDict_New();
    const sto_setting_info *info;
    for (int64_t i = 0; dict && (info = sto_setting_at(i)); i++) {
        sto_setting_value value;
        if (sto_settings_get(settings, info->name, &value, nullptr) != STO_OK || !value.given) continue;
        put(&dict, info->name, value_object(info->kind, &value));
    }
    return dict;
}

static PyObject *setting_table(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    PyObject *dict = PyDict_New();
    const sto_setting_info *info;
    for (int64_t i = 0; dict && (info = sto_setting_at(i)); i++) {
        put(&dict, info->name, Py_BuildValue("iI", (int)info->kind, info->scope));
    }
    return dict;
}

PyMethodDef sto_py_settings_methods[] = {
    {"new_settings", new_settings, METH_O, nullptr},
    {"setting_table", setting_table, METH_NOARGS, nullptr},
    {},
};
