// What is behind mln_model.
#pragma once

#include "runtime/c/description.hpp"

struct mln_model {  // NOLINT(readability-identifier-naming): the C API names it
    std::shared_ptr<const Mln::LoadedModel> loaded;
    Mln::CApi::Description description{*loaded};
};
