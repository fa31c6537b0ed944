// The patterns that policies and hooks share.
#include "support/dotted_path.hpp"

#include <gmock/gmock.h>

namespace Mln {
namespace {

TEST(DottedPath, KeepsEmptySegments) {
    EXPECT_THAT(segments_of(".a..bc"), testing::ElementsAre("", "a", "", "bc"));
    EXPECT_THAT(segments_of(""), testing::ElementsAre(""));
    EXPECT_THAT(segments_of("a.b:c:", ':'), testing::ElementsAre("a.b", "c", ""));
}

TEST(DottedPath, APatternHasNamesAndWholeStars) {
    for (const char* pattern : {"a", "*", "a.*.3"}) EXPECT_TRUE(is_path_pattern(pattern)) << pattern;
    for (const char* pattern : {"", "a.", ".a", "a..b", "a*", "**"}) EXPECT_FALSE(is_path_pattern(pattern)) << pattern;
}

TEST(DottedPath, APatternMatchesItsPathAndCoversThoseBelow) {
    const auto reach = [](const char* path) { return path_covers("ab.*.c", path) + matches_path("ab.*.c", path); };
    for (const char* path : {"ab.0.c", "ab.*.c", "ab..c"}) EXPECT_EQ(reach(path), 2) << path;
    for (const char* path : {"ab.0.c.d", "ab.0.c."}) EXPECT_EQ(reach(path), 1) << path;
    for (const char* path : {"", "ab", "ab.0", "ab.0.", "ab.c", "a.0.c", "ab.0.cd", "ab.0.1.c", "*.0.c"})
        EXPECT_EQ(reach(path), 0) << path;
}

}  // namespace
}  // namespace Mln
