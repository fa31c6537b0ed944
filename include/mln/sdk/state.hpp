// Tensors that last from one call to the next. All entrypoints share them. How they are stored is the manifest's
// business.
#pragma once

#include <mln/sdk/tensor.hpp>

#include <string_view>

namespace Mln::Sdk {

class Module;

/// The states of a module. Policies select one by the module's path and its name.
class StateRegistry {
public:
    /// It is all zeros in a new session, and after a reset.
    struct State {
        Shape shape;
        DType dtype = DType::Float32;
    };

    explicit StateRegistry(const Module& owner) : owner_(owner) {}

    void insert(const NameAtSite& name, State state);
    bool contains(std::string_view name) const;

    /// Its value, with what this call has written so far. Later writes do not change the tensor that this gives.
    Tensor at(const NameAtSite& name) const;
    /// Gives it another value of the same type and shape.
    void replace(const NameAtSite& name, const Tensor& value);
    /// Writes `region` over the elements from `offsets` on, with one offset for each axis, and touches no others.
    void update(const NameAtSite& name, const Tensor& region, const Shape& offsets);

private:
    friend struct Access;

    struct Entry {
        std::string name;
        State state;
    };

    const Entry& find(std::string_view name) const;

    const Module& owner_;
    std::vector<Entry> entries_;
};

}  // namespace Mln::Sdk
