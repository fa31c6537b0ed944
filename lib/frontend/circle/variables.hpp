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
    void assign(const std::string& name, const Tensor& value);
    /// What `initialize` assigns takes effect only in the first call that comes this way.
    void once(const std::string& name, const std::function<void()>& initialize);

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
};

}  // namespace Mln::Circle
