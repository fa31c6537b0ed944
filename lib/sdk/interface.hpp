// What a root module says about itself before its graph is made.
#pragma once

#include <mln/sdk/module.hpp>

namespace Mln::Sdk {

/// An input's shape, with a dimension in place of each Tensor::Dynamic.
Shape with_named_dimensions(const std::string& name, Shape shape);

/// Whether this is one or more segments with dots between them, which a policy could select.
bool is_path(std::string_view text);

/// The paths of a module, its parameters, and all below it.
std::vector<std::string> paths_of(const Module& module);

/// The root's specializations, with a name for every entrypoint, input and open extent. Throws Error.
std::vector<Specialization> signatures_of(const Module& root);

/// The dimensions that the inputs use, in the order of their first use.
std::vector<std::string> dimensions_of(std::span<const Specialization> signatures);

}  // namespace Mln::Sdk
