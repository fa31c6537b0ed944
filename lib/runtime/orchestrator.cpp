// Nothing from the sandbox is trusted. It stands still during a request, so a checked range stays as it was checked.
// The host holds one answer and one output for it, and neither is larger than its memory may be.
#include "runtime/orchestrator.hpp"

#include <mln/c/request.h>

#include <algorithm>
#include <cstring>

#include "runtime/orchestrator/answer.hpp"
#include "runtime/orchestrator/tensors.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

static_assert(sizeof(mln_request) == 32 && sizeof(mln_request_tensor) == 20, "as WebAssembly lays them out");

std::string_view text_of(Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Cuts a long message, and not within a UTF-8 character.
std::string shortened(std::string_view message) {
    if (message.size() <= MLN_REQUEST_MAX_MESSAGE) return std::string(message);
    size_t end = MLN_REQUEST_MAX_MESSAGE;
    while (end > 0 && (static_cast<unsigned char>(message[end]) & 0xc0U) == 0x80U) --end;
    return std::string(message.substr(0, end)) + "...";
}

Answer word(uint64_t value) {
    Answer answer;
    answer.add_word(value);
    return answer;
}

template <typename Content>
std::optional<Answer> answer_if(std::optional<Content> content) {
    if (!content) return std::nullopt;
    return Answer(std::move(*content));
}

}  // namespace

class Orchestrator::Instance {
public:
    /// Without services, it can only describe itself.
    Instance(const SandboxCode& code, size_t memory_limit, Services* services)
        : memory_limit_(memory_limit),
          services_(services),
          sandbox_(code, memory_limit, [this](uint32_t kind, uint32_t address) { return receive(kind, address); }) {}

    Buffer perform(uint32_t task, Bytes input, const Interrupt& interrupt) {
        input_ = input;
        interrupt_ = &interrupt;
        sandbox_.enter(task, interrupt);
        answer_ = {};
        if (!output_) fail_with(MLN_TRAPPED, "the orchestration returned without an output");
        return *std::exchange(output_, std::nullopt);
    }

private:
    /// The sandbox checks the interrupt afterwards.
    uint32_t receive(uint32_t kind, uint32_t address) {
        interrupt_->check();
        mln_request request{};
        std::memcpy(&request, sandbox_.memory(address, sizeof request).data(), sizeof request);
        if (kind == MLN_REQUEST_TAKE) {
            answer_.take(memory(request.bytes));
            return 0;
        }
        answer_ = {};
        std::optional<Answer> answer = respond(kind, request);
        if (!answer) return MLN_NO_ANSWER;
        if (answer->size() >= std::min<size_t>(memory_limit_, MLN_NO_ANSWER))
            fail_with(MLN_MEMORY_LIMIT, "the orchestration needs {} bytes at once, but its memory limit is {}",
                      answer->size(), memory_limit_);
        answer_ = std::move(*answer);
        return static_cast<uint32_t>(answer_.size());
    }

    std::optional<Answer> respond(uint32_t kind, const mln_request& request) {
        switch (kind) {
            case MLN_REQUEST_BEGIN: return begin(request.number);
            case MLN_REQUEST_FINISH: output_.emplace(Bytes(memory(request.bytes))); return Answer();
            case MLN_REQUEST_FAIL: give_up(request.number, text_of(memory(request.bytes)));
            case MLN_REQUEST_INVOKE: return invoke(name(request), memory(request.bytes));
            case MLN_REQUEST_RUN:
                return answer_with(services().run(name(request), read_tensors(sandbox_, request.bytes)));
            case MLN_REQUEST_GRAPH: return graph(name(request));
            case MLN_REQUEST_RESET_GRAPHS: services().reset_graphs(); return Answer();
            case MLN_REQUEST_GRAPH_REVISION: return word(services().graph_revision());
            case MLN_REQUEST_EMIT: services().emit(memory(request.bytes)); return Answer();
            case MLN_REQUEST_ASSET_SIZE: return asset_size(name(request));
            case MLN_REQUEST_ASSET: return asset(name(request), request.number, request.count);
            case MLN_REQUEST_VALUE: return answer_if(services().value(name(request)));
            case MLN_REQUEST_SET_VALUE: services().set_value(name(request), memory(request.bytes)); return Answer();
            case MLN_REQUEST_ERASE_VALUE: services().set_value(name(request), std::nullopt); return Answer();
            case MLN_REQUEST_APPLY_HOOKS:
                return answer_if(services().apply_hooks(name(request), memory(request.bytes)));
            default: fail_with(MLN_TRAPPED, "the orchestration made a request of the unknown kind {}", kind);
        }
    }

    Answer begin(uint64_t version) const {
        if (version > MLN_REQUEST_VERSION)
            fail_with(MLN_NEWER_FORMAT,
                      "the orchestration needs a newer runtime: its requests are of version {}, not {}", version,
                      MLN_REQUEST_VERSION);
        return Answer(input_);
    }

    [[noreturn]] static void give_up(uint64_t status, std::string_view message) {
        if (status == MLN_REFUSED) fail_with(MLN_REFUSED, "{}", shortened(message));
        fail_with(MLN_TRAPPED, "the orchestration stopped: {}", shortened(message));
    }

    Answer invoke(std::string_view function, Bytes input) {
        // Graphs and providers read the bytes as numbers, and a Buffer is aligned for any.
        const bool aligned = reinterpret_cast<uintptr_t>(input.data()) % alignof(std::max_align_t) == 0;
        if (aligned) return Answer(services().invoke(function, input));
        return Answer(services().invoke(function, Buffer(input).bytes()));
    }

    std::optional<Answer> graph(std::string_view logical_name) {
        const std::optional<GraphView> found = services().graph(logical_name);
        return found ? std::optional(answer_with(*found)) : std::nullopt;
    }

    std::optional<Answer> asset_size(std::string_view asset_name) {
        const std::optional<Bytes> bytes = services().asset(asset_name);
        return bytes ? std::optional(word(bytes->size())) : std::nullopt;
    }

    Answer asset(std::string_view asset_name, uint64_t offset, uint64_t count) {
        const std::optional<Bytes> bytes = services().asset(asset_name);
        if (!bytes)
            fail_with(MLN_NOT_FOUND, "there is no asset {}; the manifest lists them under [assets]", quote(asset_name));
        if (offset > bytes->size())
            fail_with(MLN_BAD_ARGUMENT, "offset {} is beyond the {} bytes of asset {}", offset, bytes->size(),
                      quote(asset_name));
        return Answer(bytes->subspan(offset, std::min<uint64_t>(count, bytes->size() - offset)));
    }

    std::span<std::byte> memory(mln_range range) { return sandbox_.memory(range.address, range.size); }

    std::string_view name(const mln_request& request) {
        const std::string_view text = text_of(memory(request.name));
        if (text.size() > MLN_REQUEST_MAX_NAME)
            fail_with(MLN_BAD_ARGUMENT, "the orchestration gave a name of {} bytes; the most is {}", text.size(),
                      MLN_REQUEST_MAX_NAME);
        if (text.find('\0') != std::string_view::npos)
            fail_with(MLN_BAD_ARGUMENT, "the orchestration gave the name {}, which has a zero byte", quote(text));
        return text;
    }

    Services& services() const {
        if (!services_) fail_with(MLN_TRAPPED, "the orchestration has no session before its forward is called");
        return *services_;
    }

    size_t memory_limit_;
    Services* services_;
    const Interrupt* interrupt_ = nullptr;
    Bytes input_;
    Answer answer_;
    std::optional<Buffer> output_;
    Sandbox sandbox_;
};

Orchestrator::Orchestrator(SandboxCode code, size_t memory_limit, Services& services)
    : code_(std::move(code)), memory_limit_(memory_limit), services_(services) {}

Orchestrator::~Orchestrator() = default;

Buffer Orchestrator::forward(Bytes input) {
    // It is held here during the call, so that an exception drops it.
    std::unique_ptr<Instance> instance = std::move(instance_);
    if (!instance) instance = std::make_unique<Instance>(code_, memory_limit_, &services_);
    Buffer output = instance->perform(MLN_TASK_FORWARD, input, services_.interrupt());
    instance_ = std::move(instance);
    return output;
}

void Orchestrator::reset() {
    instance_.reset();
}

Buffer describe_sandboxed(const SandboxCode& code, size_t memory_limit, const Interrupt& interrupt) {
    return Orchestrator::Instance(code, memory_limit, nullptr).perform(MLN_TASK_DESCRIBE, {}, interrupt);
}

}  // namespace Mln
