// The way to call the tiny model from C++, as callers.c has those from C, and the session for both.
#include <mln/runtime/session.hpp>

#include <algorithm>
#include <cstdio>

using Mln::Runtime::Session;

extern "C" {

/// Null if it fails.
Session* open_session(const char* path, size_t threads) try {
    return new Session(Mln::Runtime::Model(path), {.threads = threads});
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return nullptr;
}

void close_session(Session* session) {
    delete session;
}

mln_session* handle_of(Session* session) {
    return session->handle();
}

int call_cpp(Session* session, size_t count, const float* x, float* y) try {
    const int64_t width = session->model().graph().inputs[0]->shape[1];
    const auto elements = std::as_bytes(std::span(x, static_cast<size_t>(width)));
    while (count-- > 0) {
        const std::vector<Mln::Runtime::Tensor> outputs = session->run({{Mln::DType::Float32, {1, width}, elements}});
        if (count == 0) std::ranges::copy(outputs[0].values<float>(), y);
    }
    return MLN_OK;
} catch (const Mln::Runtime::Failure& failure) {
    return failure.status();
}
}
