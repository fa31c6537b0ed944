// Adds operations to the graph on behalf of one module.
#pragma once

#include <mln/sdk/tensor.hpp>

namespace Mln::Sdk {

class Module;

/// An operation is any type with a static `build(Operations&, ...)`. Those in Functional follow PyTorch's
/// conventions: images are NCHW, operands broadcast, and a negative axis counts from the end.
class Operations {
public:
    explicit Operations(const Module& owner) : owner_(owner) {}

    template <typename Operation, typename... Arguments>
    auto insert(const Arguments&... arguments) {
        return Operation::build(*this, arguments...);
    }

    // These let the last argument be written in braces.
    template <typename Operation>
    auto insert(const Tensor& a, const typename Operation::Options& options) {
        return Operation::build(*this, a, options);
    }
    template <typename Operation>
    auto insert(const Tensor& a, const Tensor& b, const typename Operation::Options& options) {
        return Operation::build(*this, a, b, options);
    }
    template <typename Operation>
    auto insert(const Tensor& a, const Tensor& b, const std::optional<Tensor>& c,
                const typename Operation::Options& options) {
        return Operation::build(*this, a, b, c, options);
    }

private:
    friend struct Access;

    const Module& owner_;
};

}  // namespace Mln::Sdk
