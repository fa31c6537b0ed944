// Gathering faults, so that one run reports them all.
#pragma once

#include "support/diagnostic.hpp"

namespace Mln {

class Faults {
public:
    void add(Diagnostic fault) { faults_.push_back(std::move(fault)); }

    /// Runs `action`, and keeps what it throws as Error.
    template <typename Action>
    void attempt(Action action) {
        try {
            action();
        } catch (const Error& error) {
            faults_.insert(faults_.end(), error.diagnostics().begin(), error.diagnostics().end());
        }
    }

    /// Throws one Error, if there was any fault.
    void raise() const {
        if (!faults_.empty()) throw Error(faults_);
    }

private:
    std::vector<Diagnostic> faults_;
};

/// Points a fault at the line of the manifest that caused it.
auto located(const Location& location, const auto& find) {
    try {
        return find();
    } catch (const Error& error) {
        Diagnostic diagnostic = error.diagnostics().front();
        diagnostic.location = location;
        throw Error(std::move(diagnostic));
    }
}

}  // namespace Mln
