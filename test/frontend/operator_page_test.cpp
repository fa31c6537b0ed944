#include "frontend/operator_page.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "support/files.hpp"

namespace Mln {
namespace {

TEST(OperatorPage, IsUpToDate) {
    const Path path = Path(MLN_SOURCE_DIR) / "docs/operators.md";
    if (std::getenv("MLN_REGENERATE")) write_file(path, operator_page());
    EXPECT_EQ(read_file(path), operator_page()) << "run MLN_REGENERATE=1 ctest --test-dir build -R OperatorPage";
}

}  // namespace
}  // namespace Mln
