// What a model remembers between calls: variable tensors and resource variables. Both become state.
#pragma once

#include "frontend/circle/file.hpp"

namespace Mln::Circle {

class Variables {
public:
    explicit Variables(Builder& builder) : builder_(builder) {}

    /// The tensor's name, made unique.
    std::string name_of(const TensorEntry& variable);
    /// A resource is a constant number, so that subgraphs can pass it on like any tensor.
    Tensor handle(const std::string& name);
    std::string name_of(const Tensor& handle) const;

    /// The type and the first value matter only at the first use in an entrypoint.
    Tensor read(const std::string& name, const TensorType& type, int64_t first_value = 0);
    Tensor read(const TensorEntry& variable, const Shape& shape);
    void assign(const std::string& name, const Tensor& value);
    /// In TFLite, the variable tensors of a subgraph that an operator runs last only until that operator ends.
    void reset(const Subgraph& subgraph);
    /// What `initialize` assigns takes effect only in the first call that comes this way.
    void once(const std::string& name, const std::function<void()>& initialize);

    /// Runs `build`, which adds a branch or a loop. State can only begin outside those, so whenever `build` is the
    /// first to use a variable, it is abandoned and run again.
    Tensors around_regions(const std::function<Tensors()>& build);
    /// The values of all that have been used so far, for branches and loops to carry.
    Tensors values() const;
    void set_values(const Tensors& values);

    /// Ends an entrypoint.
    void keep_all();

private:
    struct Slot {
        Tensor on_entry, value;
        int64_t first_value = 0;  ///< State starts as zero bytes, so it is kept relative to this.
    };

    Builder& builder_;
    std::map<std::string, Slot> slots_;
    std::map<const TensorEntry*, std::string> tensor_names_;
    std::vector<std::string> resources_;
    bool in_regions_ = false;
};

}  // namespace Mln::Circle
