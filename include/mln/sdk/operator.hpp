// Custom operators in C++, for a [build.native] provider. It wraps mln/c/operator.h.
//
//     struct Shrink {
//         static constexpr const char* name = "com.example.Shrink";
//         explicit Shrink(const Mln::Sdk::Native::Assets& assets);      // Optional.
//         static void shape(const Mln::Sdk::Native::Shapes& shapes);    // Without it, outputs are like input 0.
//         void run(const Mln::Sdk::Native::Operands& operands) const;
//     };
//     PUBLISH(shrink, Mln::Sdk::Native::Operator<Shrink>{})
//
// One object is made when the model is loaded, and all sessions call it, on any threads. An exception fails the build,
// the loading or the call, with its message.
#pragma once

#include <mln/c/operator.h>
#include <mln/sdk/native.hpp>

#include <array>
#include <cstdio>
#include <span>
#include <utility>

namespace Mln::Sdk::Native {

/// A node's attributes. A list that the node lacks is empty.
class Attributes {
public:
    explicit Attributes(const mln_attribute* all) : all_(all) {}

    bool has(const char* name) const { return mln_find_attribute(all_, name) != nullptr; }
    int64_t integer(const char* name, int64_t otherwise) const { return mln_integer_attribute(all_, name, otherwise); }
    double real(const char* name, double otherwise) const { return mln_real_attribute(all_, name, otherwise); }
    std::span<const int64_t> integers(const char* name) const { return list(name, &mln_attribute::integers); }
    std::span<const double> reals(const char* name) const { return list(name, &mln_attribute::reals); }
    std::span<const char* const> strings(const char* name) const { return list(name, &mln_attribute::strings); }
    std::string_view bytes(const char* name) const {
        const std::span<const char> text = list(name, &mln_attribute::bytes);
        return {text.data(), text.size()};
    }

private:
    template <typename Item>
    std::span<const Item> list(const char* name, const Item* mln_attribute::* items) const {
        const mln_attribute* found = mln_find_attribute(all_, name);
        if (!found || found->count == 0) return {};
        if (!(found->*items)) throw std::invalid_argument(std::string("the attribute ") + name + " is of another kind");
        return {found->*items, found->count};
    }

    const mln_attribute* all_;
};

/// What mln_shape_call and mln_operator_call have in common.
template <typename Call>
class NodeView : public Attributes {
public:
    explicit NodeView(const Call* call) : Attributes(call->attributes), call_(call) {}

    const Call& c_call() const { return *call_; }
    size_t output_count() const { return call_->output_count; }
    bool has_input(size_t position) const {
        return position < call_->input_count && call_->inputs[position].dtype != MLN_OMITTED;
    }
    /// Throws if it is left out.
    const auto& input(size_t position) const {
        if (!has_input(position)) throw std::invalid_argument("input " + std::to_string(position) + " is missing");
        return call_->inputs[position];
    }
    /// Its extents: numbers when the model runs, and mln_extent when it is built.
    auto shape(size_t position) const { return std::span(input(position).shape, input(position).rank); }

private:
    const Call* call_;
};

/// What a shape rule sees.
class Shapes : public NodeView<mln_shape_call> {
public:
    using NodeView::NodeView;

    static mln_extent fixed(int64_t value) { return {value, 0}; }
    mln_extent compute(int32_t operation, mln_extent a, mln_extent b) const {
        return c_call().compute(&c_call(), operation, a, b);
    }
    void require_equal(mln_extent a, mln_extent b, const char* what) const {
        c_call().require_equal(&c_call(), a, b, what);
    }

    void set_output(size_t output, int32_t dtype, const std::vector<mln_extent>& extents) const {
        c_call().set_output(&c_call(), output, dtype, extents.size(), extents.data());
    }
    void set_like_input(size_t output, size_t position) const {
        c_call().set_output(&c_call(), output, input(position).dtype, input(position).rank, input(position).shape);
    }
};

/// What `run` sees.
class Operands : public NodeView<mln_operator_call> {
public:
    using NodeView::NodeView;

    const mln_operator_output& output(size_t position) const {
        if (position >= output_count()) throw std::invalid_argument("there is no output " + std::to_string(position));
        return c_call().outputs[position];
    }

    /// The elements. These throw unless T is their type; 16-bit floats are read as uint16_t.
    template <typename T>
    std::span<const T> read(size_t position) const {
        require<T>(input(position).dtype, "input", position);
        return {static_cast<const T*>(input(position).data), input(position).count};
    }
    template <typename T>
    std::span<T> write(size_t position) const {
        require<T>(output(position).dtype, "output", position);
        return {static_cast<T*>(output(position).data), output(position).count};
    }

private:
    template <typename T>
    static constexpr bool holds(int32_t dtype) {
        switch (dtype) {
            case MLN_F32: return std::is_same_v<T, float>;
            case MLN_F64: return std::is_same_v<T, double>;
            case MLN_I8: return std::is_same_v<T, int8_t>;
            case MLN_I16: return std::is_same_v<T, int16_t>;
            case MLN_I32: return std::is_same_v<T, int32_t>;
            case MLN_I64: return std::is_same_v<T, int64_t>;
            case MLN_U8: return std::is_same_v<T, uint8_t>;
            case MLN_U32: return std::is_same_v<T, uint32_t>;
            case MLN_U64: return std::is_same_v<T, uint64_t>;
            case MLN_BOOL: return std::is_same_v<T, bool>;
            default: return std::is_same_v<T, uint16_t>;
        }
    }

    template <typename T>
    static void require(int32_t dtype, const char* side, size_t position) {
        if (!holds<T>(dtype))
            throw std::invalid_argument(side + (" " + std::to_string(position)) + " has another element type");
    }
};

/// Gives the message of what `body` throws, or null.
template <typename Body>
const char* message_of(Body body) noexcept {
    thread_local std::array<char, 512> message;
    try {
        body();
        return nullptr;
    } catch (const std::exception& error) {
        std::snprintf(message.data(), message.size(), "%s", error.what());
        return message.data();
    } catch (...) {
        return "it threw something that is not a std::exception";
    }
}

/// What PUBLISH takes to export the class as an operator.
template <typename Class>
struct Operator {
    static const char* shape(const mln_shape_call* call) {
        if constexpr (requires { &Class::shape; })
            return message_of([&] { Class::shape(Shapes(call)); });
        else
            return mln_like_first_input(call);
    }

    static const char* run(const mln_operator_call* call) {
        return message_of(
            [&] { std::as_const(static_cast<const Objects*>(call->shared)->at<Class>()).run(Operands(call)); });
    }

    static constexpr mln_operator definition{sizeof(mln_operator), Class::name, shape, run};
};

}  // namespace Mln::Sdk::Native

namespace Mln::Sdk {

template <typename Class>
PublishedObject to_export(Native::Operator<Class> /*tag*/) {
    Native::Export made;
    made.c_operator = [](const char*) { return &Native::Operator<Class>::definition; };
    made.load = Native::load_object<Class>;
    return {"operator", std::move(made)};
}

}  // namespace Mln::Sdk
