/* Calls an application: its callbacks into Python, and the ways to cancel it. */
#include "native.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

static void sleep_forever(void* Py_UNUSED(nothing)) {
    for (;;) pause();
}

/* Runs Python code from within the runtime. An exception stays set on this thread until the call has ended.
   When Python exits it ends daemon threads by unwinding them, which must stop short of the runtime's frames. */
static int with_gil(bool (*work)(void*), void* closure) {
    volatile bool done = false;
    pthread_cleanup_push(sleep_forever, NULL);
    const PyGILState_STATE state = PyGILState_Ensure();
    done = !PyErr_Occurred() && work(closure);
    PyGILState_Release(state);
    pthread_cleanup_pop(false);
    return !done;
}

typedef struct {
    PyObject* function;
    const char* data; /* never null, which Python would take for None */
    Py_ssize_t size;
    const char* path;
    mln_buffer** replacement;
} Callback;

static bool pass_piece(void* closure) {
    const Callback* const callback = closure;
    PyObject* const result = PyObject_CallFunction(callback->function, "y#", callback->data, callback->size);
    Py_XDECREF(result);
    return result != NULL;
}

static int on_piece(void* function, const void* data, size_t size) {
    return with_gil(pass_piece, &(Callback){.function = function, .data = data ? data : "", .size = (Py_ssize_t)size});
}

static bool apply_hook(void* closure) {
    const Callback* const callback = closure;
    PyObject* const result =
        PyObject_CallFunction(callback->function, "sy#", callback->path, callback->data, callback->size);
    Py_buffer view;
    if (result && result != Py_None && PyObject_GetBuffer(result, &view, PyBUF_SIMPLE) == 0) {
        const int status = mln_buffer_create(view.buf, (size_t)view.len, callback->replacement);
        PyBuffer_Release(&view);
        if (status != MLN_OK) raise_status(status);
    }
    Py_XDECREF(result);
    return !PyErr_Occurred();
}

static int on_output(void* function, const char* path, const void* data, size_t size, mln_buffer** replacement) {
    return with_gil(apply_hook, &(Callback){function, data ? data : "", (Py_ssize_t)size, path, replacement});
}

static PyObject* set_hook(PyObject* Py_UNUSED(module), PyObject* arguments) {
    mln_session* session;
    const char* pattern;
    PyObject *function, *kept;
    if (!PyArg_ParseTuple(arguments, "O&sOO!", to_session, &session, &pattern, &function, &PyDict_Type, &kept))
        return NULL;
    const int status = mln_session_set_hook(session, pattern, function == Py_None ? NULL : on_output, function);
    if (status == MLN_OK && PyDict_SetItemString(kept, pattern, function) < 0) {
        mln_session_set_hook(session, pattern, NULL, NULL);
        return NULL;
    }
    return none_or_raise(status);
}

/* Python handles a signal only once the main thread is back from the runtime, so Ctrl-C must also end the call. */
static mln_cancel_flag interrupted;

static void on_interrupt(int Py_UNUSED(number)) {
    mln_cancel_flag_raise(&interrupted);
    PyErr_SetInterrupt();
}

static struct sigaction catch_interrupts(void) {
    const struct sigaction ours = {.sa_handler = on_interrupt, .sa_flags = SA_ONSTACK};
    struct sigaction earlier;
    interrupted.raised = 0;
    sigaction(SIGINT, &ours, &earlier);
    return earlier;
}

static void restore_interrupts(const struct sigaction* earlier) {
    struct sigaction latest;
    sigaction(SIGINT, earlier, &latest);
    if (latest.sa_handler != on_interrupt) sigaction(SIGINT, &latest, NULL); /* A callback has set its own. */
}

static const char flag_name[] = "mln.CancelFlag";

static void free_flag(PyObject* capsule) {
    PyMem_Free(PyCapsule_GetPointer(capsule, flag_name));
}

static PyObject* new_flag(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(nothing)) {
    mln_cancel_flag* const flag = PyMem_Calloc(1, sizeof *flag);
    if (!flag) return PyErr_NoMemory();
    PyObject* const capsule = PyCapsule_New(flag, flag_name, free_flag);
    if (!capsule) PyMem_Free(flag);
    return capsule;
}

static PyObject* raise_flag(PyObject* Py_UNUSED(module), PyObject* capsule) {
    mln_cancel_flag* const flag = PyCapsule_GetPointer(capsule, flag_name);
    if (!flag) return NULL;
    mln_cancel_flag_raise(flag);
    return Py_NewRef(Py_None);
}

static PyObject* cancel(PyObject* Py_UNUSED(module), PyObject* capsule) {
    mln_session* session;
    if (!to_session(capsule, &session)) return NULL;
    mln_session_cancel(session);
    return Py_NewRef(Py_None);
}

static PyObject* invoke(PyObject* Py_UNUSED(module), PyObject* arguments) {
    mln_session* session;
    Py_buffer input;
    PyObject *function, *stop;
    mln_invoke_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "O&y*zdOO", to_session, &session, &input, &options.name, &options.deadline_seconds,
                          &function, &stop))
        return NULL;
    options.stream = function == Py_None ? NULL : on_piece;
    options.user = function;
    if (PyCapsule_IsValid(stop, flag_name)) options.cancel = PyCapsule_GetPointer(stop, flag_name);
    struct sigaction earlier;
    if (stop == Py_True) {
        earlier = catch_interrupts();
        options.cancel = &interrupted;
    }

    mln_buffer* output = NULL;
    int status = MLN_CANCELLED;
    if (PyErr_CheckSignals() == 0)
        WITHOUT_GIL(status = mln_session_invoke(session, input.buf, (size_t)input.len, &options, &output));
    if (stop == Py_True) restore_interrupts(&earlier);
    /* So that Ctrl-C gives KeyboardInterrupt, and not the error of a cancelled call. */
    if (status == MLN_CANCELLED && !PyErr_Occurred()) PyErr_CheckSignals();
    PyObject* const result = bytes_or_raise(status, output);
    PyBuffer_Release(&input);
    return result;
}

PyMethodDef invoke_functions[] = {
    {"invoke", invoke, METH_VARARGS, NULL},   {"set_hook", set_hook, METH_VARARGS, NULL},
    {"cancel", cancel, METH_O, NULL},         {"new_flag", new_flag, METH_NOARGS, NULL},
    {"raise_flag", raise_flag, METH_O, NULL}, {NULL, NULL, 0, NULL},
};
