// Looks up rows of the parameter weight [count, size].
#pragma once

#include <mln/sdk/module.hpp>

namespace Mln::Sdk::Nn {

class Embedding : public Module {
public:
    Embedding(const Extent& count, const Extent& size);
    Tensor forward(const AtSite<Tensor>& indices);
};

}  // namespace Mln::Sdk::Nn
