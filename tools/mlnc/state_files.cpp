#include "state_files.hpp"

#include <utility>

#include "whole_file.hpp"

namespace Mln {

StartingState::StartingState(Path file) : file_(std::move(file)), saved_(file_.empty() ? "" : read_file(file_)) {}

void StartingState::put_into(Executor& executor) const {
    if (file_.empty()) return executor.reset();
    try {
        executor.restore_state(std::as_bytes(std::span(saved_)));
    } catch (const Error& error) {
        Diagnostic cause = error.diagnostics().front();
        cause.message = fmt::format("{}: {}", file_.string(), cause.message);
        throw Error(std::move(cause));
    }
}

void StartingState::put_into(Runtime::Session& session) const {
    if (!file_.empty() && mln_session_restore(session.handle(), saved_.data(), saved_.size()) != MLN_OK)
        fail("{}: {}", file_.string(), mln_last_error());
}

void save_state(Runtime::Session& session, const Path& file) {
    const std::vector<std::byte> saved = session.save_state();
    // Behind a link too, a write that fails must leave the earlier state.
    write_whole(is_regular_file(file) ? canonical(file) : file,
                {reinterpret_cast<const char*>(saved.data()), saved.size()});
}

}  // namespace Mln
