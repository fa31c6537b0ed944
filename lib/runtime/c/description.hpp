// A loaded model, as the C API's structs tell it.
#pragma once

#include <mln/c/runtime.h>

#include "runtime/loaded_model.hpp"

namespace Mln::CApi {

/// It points into the model, which must outlive it.
class Description {
public:
    explicit Description(const LoadedModel& model);

    const mln_model_info& info() const { return info_; }

private:
    /// Gives the value a place that lasts.
    template <typename T>
    const T* keep(T value);
    /// An array of what `describe` makes of each item.
    template <typename Items, typename Describe>
    auto keep_each(const Items& items, Describe describe);

    const mln_graph_info* describe(const Metadata::Entrypoint& entry, std::vector<Dimension> dimensions);
    const mln_port_info* describe(const Metadata::Port& port, const Ranges& ranges);

    std::vector<std::shared_ptr<const void>> kept_;
    mln_model_info info_{};
};

}  // namespace Mln::CApi
