#include "runtime/thread_choice.hpp"

#include <gtest/gtest.h>

namespace Mln {
namespace {

using namespace std::chrono_literals;
using Duration = ThreadChoice::Duration;

/// The share of calls that use threads, if each way takes so long. The first calls after a change of way are slow.
double share_on_threads(ThreadChoice& choice, Duration with_threads, Duration alone, int calls = 20'000) {
    int count = 0;
    for (int call = 0, alike = 0; call < calls; ++call) {
        const bool uses_threads = choice.uses_threads();
        count += uses_threads ? 1 : 0;
        choice.note((uses_threads ? with_threads : alone) * (alike < 3 ? 3 : 1));
        alike = choice.uses_threads() == uses_threads ? alike + 1 : 0;
    }
    return static_cast<double>(count) / calls;
}

TEST(ThreadChoice, FollowsTheFasterWayAsThatChanges) {
    ThreadChoice choice;
    EXPECT_TRUE(choice.uses_threads());
    EXPECT_LT(share_on_threads(choice, 110us, 100us), 0.01);
    EXPECT_GT(share_on_threads(choice, 60us, 100us), 0.85);
    EXPECT_GT(share_on_threads(choice, 60us, 100us), 0.99);
    EXPECT_LT(share_on_threads(choice, 200us, 100us), 0.15);
}

TEST(ThreadChoice, NeverTriesALongCallAlone) {
    ThreadChoice choice;
    EXPECT_EQ(share_on_threads(choice, 2ms, 1ms), 1);
}

}  // namespace
}  // namespace Mln
