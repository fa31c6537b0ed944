// A provider's shared object, with its table checked.
#pragma once

#include <mln/c/provider.h>

#include <span>
#include <string>

#include "runtime/shared_library.hpp"

namespace Mln {

class ProviderLibrary {
public:
    /// Runs the library's initialisers, but not its `load`. Throws a Fault that names the provider.
    ProviderLibrary(std::string_view label, std::string_view bytes);

    /// As in `provider "tokenizer"`.
    const std::string& title() const { return title_; }
    const mln_provider& table() const { return table_; }
    std::span<const mln_provider_function> functions() const { return {table_.functions, table_.function_count}; }
    std::span<const mln_operator* const> operators() const { return {table_.operators, table_.operator_count}; }

private:
    void check_lists() const;

    std::string title_;
    SharedLibrary library_;
    mln_provider table_;
};

}  // namespace Mln
