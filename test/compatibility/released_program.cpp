// Less usual ways in which a program could use the first release's runtime headers. Never adapt it to later ones.
#include "0.1.0-imported/kept.h"

#include <mln/runtime/session.hpp>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <vector>

using namespace Mln::Runtime;

struct Hook {};

namespace {

Session* session;

void call() {
    const std::vector<float> pixels(72);
    const std::vector<int64_t> ids(4);
    const std::vector<InputArray> inputs{{Mln::DType::Float32, {1, 2, 6, 6}, pixels.data(), MemoryKind::Host},
                                         {Mln::DType::Int64, {1, 4}, ids.data(), MemoryKind::Host}};
    const std::vector<Tensor> outputs = session->run({{inputs[0].dtype, inputs[0].shape, as_bytes(std::span(pixels))},
                                                      {inputs[1].dtype, inputs[1].shape, as_bytes(std::span(ids))}});
    std::puts(session->signature(inputs).outputs[0].bytes == outputs[0].bytes().size() ? "ran" : "differs");
#ifdef __cpp_exceptions
    try {
        session->run({});
    } catch (const std::runtime_error& error) {
        std::puts(error.what());
    }
#endif
}

}  // namespace

int main(int count, char** words) {
    if (count != 2) return 2;
    [[maybe_unused]] const Hook own;
    session = new Session(Model(words[1]), SessionOptions{1});
    call();
    return std::atexit(call);  // That is after this thread's thread_local objects have ended.
}
