// The property that random sequences of accepted steps keep a kernel's meaning, and that the test would see a fault.
#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include "loop/strides.hpp"
#include "loop/text.hpp"
#include "loop/transformations/meaning.hpp"
#include "loop/transformations/random_steps.hpp"
#include "loop/transformations/trial.hpp"

namespace Mln {
namespace {

constexpr unsigned usual_seeds = 300;

TEST(RandomSteps, KeepTheMeaning) {
    // These two are refused whatever the kernel: one has no target, and the other no cache to ask.
    std::set<std::string> missing;
    for (const std::string& name : loop_transformations().names())
        if (name != "ROCMParallelizeNestedMap" && name != "RPCNodeTransform") missing.insert(name);
    const auto check = [&](const RandomSchedule& schedule) {
        SCOPED_TRACE(schedule.story);
        expect_same_meaning(schedule.original, schedule.recorder.ir());
        expect_replay(schedule.original, schedule.recorder.steps(), schedule.recorder.ir());
        for (const Step& step : schedule.recorder.steps()) missing.erase(step.type);
    };
    for (const unsigned seed : test_seeds(usual_seeds)) {
        SCOPED_TRACE(seed);
        EXPECT_NO_THROW(check(RandomSchedule(seed, seed % 2 == 0 ? Device::Local : Device::Cuda)));
        EXPECT_NO_THROW(check(RandomSchedule::of_nest(seed)));
    }
    EXPECT_THAT(missing, testing::IsEmpty());
}

/// LoopInterchange without its dependence test.
struct UncheckedInterchange : LoopInterchange {
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the registry calls this one.
    Refusal check(const Kernel& kernel) const {
        if (Refusal refusal = require_unit_strides(kernel)) return refusal;
        const Refusal refusal = LoopInterchange::check(kernel);
        return refusal && refusal->find("reverse a dependence") == std::string::npos ? refusal : accepted;
    }
};

TEST(RandomSteps, CatchAnInterchangeThatIsNotChecked) {
    const auto planted = Registry<Kernel>::of<UncheckedInterchange>();
    for (unsigned seed = 0; seed < usual_seeds; ++seed) {
        const RandomSchedule schedule = RandomSchedule::of_nest(seed, planted);
        testing::TestPartResultArray failures;
        {
            const testing::ScopedFakeTestPartResultReporter catcher(&failures);
            expect_same_meaning(schedule.original, schedule.recorder.ir());
        }
        if (failures.size() == 0) continue;
        EXPECT_THAT(failures.GetTestPartResult(0).message(), testing::ContainsRegex("element [0-9]+ of [a-z]+ is"));
        EXPECT_THAT([&] { expect_replay(schedule.original, schedule.recorder.steps(), schedule.recorder.ir()); },
                    testing::ThrowsMessage<Error>(testing::HasSubstr("would reverse a dependence")));
        return;
    }
    FAIL() << "no seed shows the fault";
}

}  // namespace
}  // namespace Mln
