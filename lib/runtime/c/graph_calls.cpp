// The C API's calls of a graph with arrays.
#include "runtime/c/arrays.hpp"
#include "runtime/c/session.hpp"

using namespace Mln;
using namespace Mln::CApi;

namespace {

Executor::Inputs read_inputs(mln_session& session, const mln_array* inputs, size_t count) {
    session.places.clear();
    for (const mln_array& input : span_of(inputs, count, "the list of inputs")) {
        if (session.places.size() == session.views.size()) session.views.emplace_back();
        read_view(input, session.views[session.places.size()]);
        session.places.push_back(memory_of(input));
    }
    return {std::span(session.views).first(count), session.places};
}

void describe(std::span<mln_array> outputs, const Metadata::Entrypoint& entry, std::span<const Extents> shapes) {
    for (size_t position = 0; position < outputs.size(); ++position) {
        outputs[position].dtype = static_cast<int32_t>(entry.outputs[position].dtype);
        outputs[position].shape = shapes[position].data();
        outputs[position].rank = shapes[position].size();
    }
}

/// No stream means the session's own.
void enqueue(mln_session& session, const char* graph, Executor::Inputs inputs, std::span<mln_array> outputs,
             std::optional<Cuda::Stream> stream) {
    const LoadedModel::Entrypoint& entry = session.host.model().entrypoint(text_or_none(graph));
    session.rooms.clear();
    for (const mln_array& output : outputs) session.rooms.push_back({output.data, output.bytes, memory_of(output)});
    describe(outputs, *entry.signature, session.host.begin_graph_call().enqueue(entry, inputs, session.rooms, stream));
}

constexpr const char* output_list = "the list of outputs";

}  // namespace

int mln_session_run(mln_session* session, const char* graph, const mln_array* inputs, size_t input_count,
                    mln_array** outputs, size_t output_count) {
    if (outputs) std::fill_n(outputs, output_count, nullptr);
    const int status = in_session(session, [&](HostSession& host) {
        const std::span<mln_array*> results = span_of(outputs, output_count, output_list);
        const LoadedModel::Entrypoint& entry = host.model().entrypoint(text_or_none(graph));
        check_output_count(*entry.signature, output_count);
        const Executor::Inputs given = read_inputs(*session, inputs, input_count);
        for (size_t position = 0; Runtime::Tensor& tensor : host.begin_graph_call().run(entry, given))
            results[position++] = hand_out(std::move(tensor));
    });
    if (status != MLN_OK && outputs)
        for (mln_array*& made : std::span(outputs, output_count)) mln_array_free(std::exchange(made, nullptr));
    return status;
}

int mln_session_run_into(mln_session* session, const char* graph, const mln_array* inputs, size_t input_count,
                         mln_array* outputs, size_t output_count) {
    return in_session(session, [&](HostSession& host) {
        enqueue(*session, graph, read_inputs(*session, inputs, input_count),
                span_of(outputs, output_count, output_list), std::nullopt);
        host.executor().wait();
    });
}

int mln_session_enqueue(mln_session* session, const char* graph, const mln_array* inputs, size_t input_count,
                        mln_array* outputs, size_t output_count, void* stream) {
    return in_session(session, [&](const HostSession&) {
        enqueue(*session, graph, read_inputs(*session, inputs, input_count),
                span_of(outputs, output_count, output_list), static_cast<Cuda::Stream>(stream));
    });
}

int mln_session_signature(mln_session* session, const char* graph, const mln_array* inputs, size_t input_count,
                          mln_array* outputs, size_t output_count) {
    return in_session(session, [&](HostSession& host) {
        const std::span<mln_array> results = span_of(outputs, output_count, output_list);
        const LoadedModel::Entrypoint& entry = host.model().entrypoint(text_or_none(graph));
        check_output_count(*entry.signature, output_count);
        const Executor::Inputs given = read_inputs(*session, inputs, input_count);
        for (Runtime::TensorView& view : std::span(session->views).first(input_count))
            view.bytes = {static_cast<const std::byte*>(nullptr), byte_count(view.dtype, view.shape)};
        const std::span<const Extents> shapes = host.executor().plan_for(entry, given.views);
        describe(results, *entry.signature, shapes);
        for (size_t position = 0; position < output_count; ++position) {
            const Metadata::Port& port = entry.signature->outputs[position];
            results[position].bytes = byte_count(port.dtype, shapes[position]);
            results[position].memory = port.device == Device::Cuda ? MLN_MEMORY_DEVICE : MLN_MEMORY_HOST;
        }
    });
}

int mln_session_wait(mln_session* session) {
    return in_session(session, [](HostSession& host) { host.executor().wait(); });
}
