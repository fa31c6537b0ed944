// `[package.variables]`: typed values that a package offers, and that reach its sources as macros.
#pragma once

#include <cfloat>
#include <cstdint>

#include "manifest/entry.hpp"

namespace Mln {

struct PackageVariable {
    enum class Type { String, Bool, Integer, UInt32, Float };

    std::string name;
    Location location;
    Type type = Type::String;
    std::string macro;
    std::optional<std::string> default_literal;
    bool required = false;
    int64_t least = INT64_MIN, most = INT64_MAX;
    double least_real = -DBL_MAX, most_real = DBL_MAX;
};

std::vector<PackageVariable> read_variables(const Entry& table, const std::string& package);

/// The value in C++. Throws Error if the variable cannot take it.
std::string read_literal(const PackageVariable& variable, const Entry& value);

}  // namespace Mln
