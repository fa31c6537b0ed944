// The figures of [budget].
#include "manifest/deployment.hpp"
#include "manifest/sections.hpp"
#include "support/error_of.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

BudgetPlan budget_of(const std::string& line) {
    return read_budget(*parse_toml("[budget]\n" + line, "synps.toml").find("budget"));
}

TEST(Budget, TakesUnitsAsPeopleTypeThem) {
    const std::vector<std::pair<std::string, int64_t>> sizes{{"0", 0},
                                                             {"65_536", 65536},
                                                             {"'512'", 512},
                                                             {"'512 bytes'", 512},
                                                             {"'64 MiB'", 64 << 20},
                                                             {"'1.5GB'", 1'500'000'000},
                                                             {"'256kb'", 256'000},
                                                             {"'2Gi'", int64_t{2} << 30},
                                                             {"'1.1 M'", 1'100'000},
                                                             {"2e9", 2'000'000'000},
                                                             {"9223372036854775807", INT64_MAX}};
    for (const auto& [text, bytes] : sizes) {
        EXPECT_EQ(budget_of("memory = " + text).memory->value, bytes) << text;
        EXPECT_EQ(budget_of("size = " + text).size->value, bytes) << text;
    }
    for (const char* text : {"'2 G'", "'2 GFLOPs'", "'2000Mop'", "'0.002T'", "2e9"})
        EXPECT_EQ(budget_of(std::string("operations = ") + text).operations->value, 2'000'000'000) << text;
}

TEST(Budget, RefusesOtherFiguresAtTheirLine) {
    for (const char* line :
         {"memory = -1", "memory = '-1 MB'", "memory = ''", "memory = 'MB'", "memory = '64 XB'", "memory = '1,5 GB'",
          "memory = 1.5", "memory = nan", "size = 'inf'", "size = '1e30 TB'", "size = true", "size = '2 GFLOP'",
          "size = '1 000'", "operations = '2 GB'", "operations = '2 Gi'", "operations = '2 GMAC'", "memroy = 1"})
        EXPECT_THAT(error_of([&] { budget_of(line); }).what(), HasSubstr("synps.toml:2:")) << line;
}

TEST(Budget, IsNotInherited) {
    const Entry dependency = parse_toml("[budget]\nsize = 1", "dependency.toml");
    EXPECT_EQ(deployment_of(parse_toml("", "synps.toml"), dependency).find("budget"), nullptr);
}

}  // namespace
}  // namespace Mln
