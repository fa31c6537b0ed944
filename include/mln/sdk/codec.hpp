// A codec says how a tensor is stored. The manifest chooses one by path, so no model mentions it.
#pragma once

#include <mln/sdk/half.hpp>
#include <mln/sdk/operations.hpp>
#include <mln/sdk/publish.hpp>
#include <mln/sdk/weight.hpp>

#include <cstddef>
#include <span>

namespace Mln::Sdk {

/// It cuts each row (the last axis) of a tensor into components, such as codes and scales. The Weight that it is shown
/// has the shape that is stored: for a weight, a matrix whose rows run along what its reader sums over; for a value at
/// run time, any leading extents, and no key. A row's length is always a number.
///
/// Only `decode` must be overridden. A codec that leaves the rest alone has one component, "values": the row in f32.
class Codec {
public:
    /// The storage contract that the compiler selected.
    struct Scheme {
        enum class Scope { Any, Constant, Input, Output, Internal };
        enum class Lifetime { Any, Immutable, Invocation, Session };
        enum class Update { None, Whole, Region };

        Scope scope = Scope::Any;
        Lifetime lifetime = Lifetime::Any;
        Update update = Update::None;
        Weight::Residency residency = Weight::Residency::Retained;
        Codec* format = nullptr;
    };

    /// An array with the tensor's leading extents, and `length` elements for each row.
    struct Component {
        std::string name;
        DType dtype;  ///< A float or an integer of 8 to 32 bits. Narrower codes are packed into u8.
        int64_t length;

        bool operator==(const Component&) const = default;
    };

    /// The components of one row, in the host's memory.
    class Row {
    public:
        Row(std::span<const Component> components, std::span<std::byte* const> data)
            : components_(components), data_(data) {}

        std::span<const Component> components() const { return components_; }

        /// Throws unless there is such a component, with elements of this size. Half and BFloat16 serve for theirs.
        template <typename Element>
        std::span<Element> at(std::string_view name) const {
            const size_t position = find(name, sizeof(Element));
            return {reinterpret_cast<Element*>(data_[position]), static_cast<size_t>(components_[position].length)};
        }

    private:
        size_t find(std::string_view name, size_t element_size) const;

        std::span<const Component> components_;
        std::span<std::byte* const> data_;
    };

    Codec() = default;
    Codec(const Codec&) = delete;
    Codec& operator=(const Codec&) = delete;
    virtual ~Codec();

    /// Why it cannot hold this weight, as in "its rows must be a multiple of 32 long"; nothing if it can.
    virtual std::optional<std::string> refusal(const Weight& weight, const Scheme& scheme) const;
    virtual std::vector<Component> components(const Weight& weight, const Scheme& scheme) const;

    /// Graph decode: from `component(operations, name)` to a tensor of the weight's shape and of `dtype`. The compiler
    /// fuses these operations into each reader.
    virtual Tensor decode(Operations& operations, const Weight& weight, DType dtype) = 0;
    /// Graph encode: from f32 values to their components, in order. A codec that gives none is for weights only.
    virtual std::vector<Tensor> encode(Operations& operations, const Tensor& values, const Scheme& scheme);

    /// Host encode, for weights. The values are finite, and `row` starts as zeros. Several threads may call it at once.
    /// Unless overridden, it rounds the values into a single component of floats.
    virtual void encode_row(std::span<const float> values, const Row& row) const;
    /// Host decode, which must give what `decode` does. Returns false if the codec has none.
    virtual bool decode_row(const Row& row, std::span<float> values) const;

protected:
    /// Within `decode`: one of the stored arrays.
    static Tensor component(Operations& operations, std::string_view name);
    static int64_t row_length(const Weight& weight);
};

inline PublishedObject to_export(Codec& codec) {
    return {"codec", &codec};
}

}  // namespace Mln::Sdk
