// What --load-state and --save-state do.
#pragma once

#include <mln/runtime/session.hpp>

#include "runtime/executor.hpp"

namespace Mln {

/// The state that a call starts from: that of a file, or zeros if the path is empty.
class StartingState {
public:
    explicit StartingState(Path file);

    /// These throw Error, with the file's name, if it does not fit the model. The session must be new.
    void put_into(Executor& executor) const;
    void put_into(Runtime::Session& session) const;

private:
    Path file_;
    std::string saved_;
};

/// The file appears whole or not at all, so it may be the one that the state came from.
void save_state(Runtime::Session& session, const Path& file);

}  // namespace Mln
