/* Puts the module together, and turns statuses into exceptions. */
#include "native.h"

#include <string.h>

PyObject* raise_status(int status) {
    if (PyErr_Occurred()) return NULL;
    const char* const text = mln_last_error();
    PyObject* const message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
    PyObject* const errors = message ? PyImport_ImportModule("mln._errors") : NULL;
    PyObject* const error = errors ? PyObject_CallMethod(errors, "Error", "iO", status, message) : NULL;
    if (error) PyErr_SetObject((PyObject*)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return NULL;
}

PyObject* none_or_raise(int status) {
    return status == MLN_OK ? Py_NewRef(Py_None) : raise_status(status);
}

PyObject* bytes_or_raise(int status, mln_buffer* buffer) {
    if (status != MLN_OK) return raise_status(status);
    PyObject* const bytes = PyBytes_FromStringAndSize(buffer->data, (Py_ssize_t)buffer->size);
    mln_buffer_free(buffer);
    return bytes;
}

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "mln._native", .m_size = -1};
    PyObject* module = PyModule_Create(&definition);
    if (module &&
        (PyModule_AddFunctions(module, model_functions) < 0 || PyModule_AddFunctions(module, session_functions) < 0 ||
         PyModule_AddFunctions(module, array_functions) < 0 || PyModule_AddFunctions(module, invoke_functions) < 0 ||
         PyModule_AddStringConstant(module, "VERSION", MLN_VERSION) < 0 || make_output_type() < 0))
        Py_CLEAR(module);
    return module;
}
