// A model's cost as a table, and as JSON.
#pragma once

#include <array>

#include "driver/model_cost.hpp"

namespace Mln::Cost {

inline constexpr int format_version = 1;

/// One of the counts that each path has.
struct Column {
    const char* key;  ///< In JSON.
    const char* title;
    const char* unit;
    Amount Figures::* amount;
};

inline constexpr std::array columns{Column{"operations", "operations", "", &Figures::operations},
                                    Column{"products", "products", "", &Figures::products},
                                    Column{"bytes_moved", "bytes moved", "B", &Figures::bytes_moved},
                                    Column{"weight_bytes", "weights", "B", &Figures::weight_bytes},
                                    Column{"peak_bytes", "peak memory", "B", &Figures::peak_bytes}};

/// Without a depth, the text has as many levels as fit a screen, and the JSON has all.
std::string as_text(const ModelCost& model, std::optional<size_t> depth = {});
std::string as_json(const ModelCost& model, std::optional<size_t> depth = {});

}  // namespace Mln::Cost
