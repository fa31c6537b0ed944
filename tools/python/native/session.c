/* Makes a session, and reaches its state. */
#include "native.h"

static const char capsule_name[] = "mln.Session";

int to_session(PyObject* capsule, void* session) {
    return (*(mln_session**)session = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

static void free_session(PyObject* capsule) {
    mln_session_free(PyCapsule_GetPointer(capsule, capsule_name));
}

static PyObject* create(PyObject* Py_UNUSED(module), PyObject* arguments) {
    mln_model* model;
    Py_ssize_t threads, memory_limit;
    double deadline;
    if (!PyArg_ParseTuple(arguments, "O&nnd", to_model, &model, &threads, &memory_limit, &deadline)) return NULL;
    const mln_session_options options = {sizeof options, (size_t)threads, (size_t)memory_limit, deadline};
    mln_session* session = NULL;
    int status;
    WITHOUT_GIL(status = mln_session_create(model, &options, &session));
    if (status != MLN_OK) return raise_status(status);
    PyObject* const capsule = PyCapsule_New(session, capsule_name, free_session);
    if (!capsule) mln_session_free(session);
    return capsule;
}

static PyObject* get_value(PyObject* Py_UNUSED(module), PyObject* arguments) {
    mln_session* session;
    const char* name;
    if (!PyArg_ParseTuple(arguments, "O&y", to_session, &session, &name)) return NULL;
    mln_buffer* value = NULL;
    const int status = mln_session_get_value(session, name, &value);
    return status == MLN_NOT_FOUND ? Py_NewRef(Py_None) : bytes_or_raise(status, value);
}

static PyObject* set_value(PyObject* Py_UNUSED(module), PyObject* arguments) {
    mln_session* session;
    const char* name;
    Py_buffer value;
    if (!PyArg_ParseTuple(arguments, "O&yy*", to_session, &session, &name, &value)) return NULL;
    const int status = mln_session_set_value(session, name, value.buf, (size_t)value.len);
    PyBuffer_Release(&value);
    return none_or_raise(status);
}

static PyObject* erase_value(PyObject* Py_UNUSED(module), PyObject* arguments) {
    mln_session* session;
    const char* name;
    if (!PyArg_ParseTuple(arguments, "O&y", to_session, &session, &name)) return NULL;
    return none_or_raise(mln_session_erase_value(session, name));
}

static PyObject* list_values(PyObject* Py_UNUSED(module), PyObject* capsule) {
    mln_session* session;
    if (!to_session(capsule, &session)) return NULL;
    mln_buffer* names = NULL;
    const int status = mln_session_list_values(session, &names);
    return bytes_or_raise(status, names);
}

static PyObject* reset(PyObject* Py_UNUSED(module), PyObject* capsule) {
    mln_session* session;
    if (!to_session(capsule, &session)) return NULL;
    int status;
    WITHOUT_GIL(status = mln_session_reset(session));
    return none_or_raise(status);
}

static PyObject* save(PyObject* Py_UNUSED(module), PyObject* capsule) {
    mln_session* session;
    if (!to_session(capsule, &session)) return NULL;
    mln_buffer* saved = NULL;
    int status;
    WITHOUT_GIL(status = mln_session_save(session, &saved));
    return bytes_or_raise(status, saved);
}

static PyObject* restore(PyObject* Py_UNUSED(module), PyObject* arguments) {
    mln_session* session;
    Py_buffer saved;
    if (!PyArg_ParseTuple(arguments, "O&y*", to_session, &session, &saved)) return NULL;
    int status;
    WITHOUT_GIL(status = mln_session_restore(session, saved.buf, (size_t)saved.len));
    PyBuffer_Release(&saved);
    return none_or_raise(status);
}

PyMethodDef session_functions[] = {
    {"create", create, METH_VARARGS, NULL},
    {"get_value", get_value, METH_VARARGS, NULL},
    {"set_value", set_value, METH_VARARGS, NULL},
    {"erase_value", erase_value, METH_VARARGS, NULL},
    {"list_values", list_values, METH_O, NULL},
    {"reset", reset, METH_O, NULL},
    {"save", save, METH_O, NULL},
    {"restore", restore, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
