// Native providers in C++: functions from a Buffer to a Buffer, which orchestration calls as "LABEL.function".
//
//     class Tokenizer {
//     public:
//         explicit Tokenizer(const Mln::Sdk::Native::Assets& assets);  // Optional.
//         Mln::Buffer encode(const Mln::Buffer& text) const;
//         Mln::Buffer decode(Mln::Sdk::Native::Call& call, const Mln::Buffer& tokens) const;
//     };
//     PUBLISH(encode, &Tokenizer::encode)
//     PUBLISH(decode, &Tokenizer::decode)
//     PUBLISH(reverse, reversed)  // A plain function or a lambda.
//
// One object of each such class is made when the model is loaded. All sessions call it, on any threads. An exception
// fails the call, or the loading, with its message.
#pragma once

#include <mln/buffer.hpp>
#include <mln/sdk/native/call.hpp>
#include <mln/sdk/native/table.hpp>
#include <mln/sdk/publish.hpp>

#include <functional>
#include <type_traits>

namespace Mln::Sdk {
namespace Native {

/// Takes a Buffer, or the Call and a Buffer, after any `Self`, and returns a Buffer.
template <typename F, typename... Self>
concept Function =
    std::is_invocable_r_v<Buffer, F, Self..., Call&, Buffer> || std::is_invocable_r_v<Buffer, F, Self..., Buffer>;

template <typename F, typename... Self>
Buffer call_with(const F& function, Call& call, Buffer input, const Self&... self) {
    if constexpr (std::is_invocable_v<const F&, const Self&..., Call&, Buffer>)
        return std::invoke(function, self..., call, std::move(input));
    else
        return std::invoke(function, self..., std::move(input));
}

}  // namespace Native

template <typename F>
    requires Native::Function<const F&>
PublishedObject to_export(F function) {
    Native::Export made;
    made.function = [function](const Native::Objects&, Native::Call& call, Buffer input) {
        return Native::call_with(function, call, std::move(input));
    };
    return {"function", std::move(made)};
}

/// Without this, the compiler would only list the overloads that do not fit.
template <typename F>
    requires(!Native::Function<const F&> &&
             (std::is_function_v<std::remove_pointer_t<F>> || requires { &F::operator(); }))
PublishedObject to_export(F /*function*/) {
    static_assert(Native::Function<const F&>,
                  "a published function is `Buffer f(Buffer)` or `Buffer f(Call&, Buffer)`, and may take a const "
                  "Buffer& instead; a lambda may not be mutable");
    return {};
}

template <typename Member, typename Class>
PublishedObject to_export(Member Class::* member) {
    static_assert(Native::Function<Member Class::*, const Class&>,
                  "a published member is `Buffer f(Buffer) const` or `Buffer f(Call&, Buffer) const`: all sessions "
                  "share its object, so keep what changes in call.state<T>()");
    Native::Export made;
    made.load = Native::load_object<Class>;
    made.function = [member](const Native::Objects& shared, Native::Call& call, Buffer input) {
        return Native::call_with(member, call, std::move(input), shared.at<Class>());
    };
    return {"function", std::move(made)};
}

}  // namespace Mln::Sdk
