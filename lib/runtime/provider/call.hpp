// One call into a provider, and the host table that answers it.
#pragma once

#include <mln/c/provider.h>

#include <exception>

#include "artifact/application.hpp"
#include "runtime/services.hpp"

namespace Mln {

/// No exception crosses the provider's frames: each is kept here, and thrown again once the provider has returned.
class ProviderCall : public mln_provider_call {
public:
    /// `services` is null in `load` and `open`.
    ProviderCall(std::span<const Application::Named> assets, Services* services);

    /// Returns the output. A failure of the provider's own is a Fault that reads `<subject> <verb>: <message>`.
    Buffer run(mln_provider_callback callback, std::string_view subject, std::string_view verb);

private:
    friend struct ProviderHost;

    std::span<const Application::Named> assets_;
    Services* services_;
    Buffer output_, invoked_;

    // The last failure. If the provider gave the message, there is no exception.
    int status_ = MLN_OK;
    std::string message_;
    std::exception_ptr exception_;
    bool must_stop_ = false;  ///< The failure stands, whatever the provider does next.
};

}  // namespace Mln
