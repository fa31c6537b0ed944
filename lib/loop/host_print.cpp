// Prints host programs. Each line of a function starts with a keyword, so buffers may have any name.
#include "loop/spelling.hpp"
#include "loop/syntax.hpp"
#include "loop/text.hpp"
#include "support/overloaded.hpp"

namespace Mln {
namespace {

using namespace Syntax;

std::string buffer_text(const Host::Buffer& buffer) {
    std::string text = fmt::format("{} {}: {}{}", word_of(buffer.storage, storage_words), buffer.name,
                                   name_of(buffer.dtype), text_of(buffer.shape));
    if (buffer.place) text += fmt::format(" at {}", *buffer.place);
    if (!buffer.source.empty())
        text += " of " + (buffer.storage == Host::Storage::View ? buffer.source : quote(buffer.source));
    if (buffer.device != Device::Local) text += fmt::format(" on {}", name_of(buffer.device));
    return text;
}

std::string call_text(const Host::Call& call) {
    std::string text = fmt::format("call {}({})", call.kernel, join(call.arguments));
    if (!call.scratch.empty()) text += " scratch " + call.scratch;
    if (!call.origins.empty()) text += " origins " + strings_text(call.origins);
    return text;
}

void print_block(Writer& out, const Host::Block& block) {
    const Overloaded print{
        [&](const Host::Call& call) { out.line(call_text(call)); },
        [&](const Host::Copy& copy) { out.line(fmt::format("copy {} -> {}", copy.from, copy.to)); },
        [&](const Host::Branch& branch) {
            out.open("if " + branch.condition);
            print_block(out, branch.then_block);
            if (!branch.else_block.empty()) out.reopen("else");
            print_block(out, branch.else_block);
            out.close();
        },
        [&](const Host::While& loop) {
            out.open("loop");
            print_block(out, loop.test);
            out.reopen("while " + loop.condition);
            print_block(out, loop.body);
            out.close();
        },
        [&](const Host::Check& check) { out.line(fmt::format("check {} == 0 {}", check.value, quote(check.reason))); },
        [&](const Host::ReadExtent& read) {
            out.line(
                fmt::format("extent {} = {}{}", read.dimension, read.buffer, read.fills_state ? " fills_state" : ""));
        },
    };
    for (const Host::Statement& statement : block) std::visit(print, statement.node);
}

}  // namespace

std::string text_of(const Host::Function& function) {
    Writer out;
    out.open("function " + function.name);
    for (const Host::Size& size : function.sizes) out.line(fmt::format("size {} = {}", size.name, size.value));
    if (function.shared_bytes != 0) out.line(fmt::format("shared_bytes {}", function.shared_bytes));
    if (function.worker_bytes != 0) out.line(fmt::format("worker_bytes {}", function.worker_bytes));
    if (function.state_bytes != 0) out.line(fmt::format("state_bytes {}", function.state_bytes));
    if (function.device_bytes != 0) out.line(fmt::format("device_bytes {}", function.device_bytes));
    for (const Host::Buffer& buffer : function.buffers) out.line(buffer_text(buffer));
    if (!function.body.empty()) out.gap();
    print_block(out, function.body);
    out.close();
    return out.text();
}

std::string text_of(const Program& program) {
    std::string text = "program\n";
    for (const Dimension& dimension : program.dimensions) text += "dimension " + text_of(dimension) + "\n";
    for (const Kernel& kernel : program.kernels) text += "\n" + text_of(kernel);
    for (const Host::Function& function : program.functions) text += "\n" + text_of(function);
    return text;
}

}  // namespace Mln
