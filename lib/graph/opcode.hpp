// The opcode enum, its names and visitor dispatch, all from opcodes.def.
#pragma once

#include <array>
#include <string_view>
#include <type_traits>

namespace Mln {

enum class Opcode {
#define MLN_OPCODE(name, text) name,
#include "graph/opcodes.def"
#undef MLN_OPCODE
};

inline constexpr std::array opcode_names{
#define MLN_OPCODE(name, text) std::string_view(text),
#include "graph/opcodes.def"
#undef MLN_OPCODE
};

constexpr std::string_view name_of(Opcode opcode) {
    return opcode_names.at(static_cast<size_t>(opcode));
}

template <Opcode Code>
using Is = std::integral_constant<Opcode, Code>;

/// Calls visitor(Is<opcode>{}), so that overloads pick out opcodes and one that takes an Opcode catches the rest.
template <typename Visitor>
decltype(auto) dispatch(Opcode opcode, Visitor&& visitor) {
    switch (opcode) {
#define MLN_OPCODE(name, text) \
    case Opcode::name: return visitor(Is<Opcode::name>{});
#include "graph/opcodes.def"
#undef MLN_OPCODE
    }
    __builtin_unreachable();
}

}  // namespace Mln
