// The statistics of `bench --against`, on made-up timings.
#include "slowdown.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace Mln {
namespace {

using Verdict = Slowdown::Verdict;

/// The candidate takes 1%, 2% and so on longer, in falling order.
std::vector<TimedPair> ladder(int count) {
    std::vector<TimedPair> pairs;
    for (int step = count; step > 0; --step) pairs.push_back({100.0 + step, 100});
    return pairs;
}

/// The machine's speed wanders by a factor of three, each timing is off by up to 10%, and one in ten is tripled.
std::vector<TimedPair> noisy(double ratio, std::mt19937& random) {
    const auto share = [&] { return static_cast<double>(random()) / std::mt19937::max(); };
    const auto disturbed = [&](double time) { return time * (1 + 0.1 * share()) * (random() % 10 == 0 ? 3 : 1); };
    std::vector<TimedPair> pairs(30);
    for (TimedPair& pair : pairs) {
        const double time = 1 + 2 * share();
        pair = {disturbed(ratio * time), disturbed(time)};
    }
    return pairs;
}

int failures_in_1000(double ratio, double limit) {
    std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run is to get the same timings.
    int failures = 0;
    for (int trial = 0; trial < 1000; ++trial)
        failures += slowdown_of(noisy(ratio, random)).against(limit) == Verdict::Over;
    return failures;
}

TEST(Slowdown, TheIntervalIsThatOfTheSignTest) {
    for (const auto& [count, least] : {std::pair{least_pairs, 1}, {11, 1}, {12, 2}, {30, 8}, {100, 37}, {5000, 2409}}) {
        const Slowdown slowdown = slowdown_of(ladder(count));
        EXPECT_DOUBLE_EQ(slowdown.median, (count + 1) / 200.0) << count;
        EXPECT_DOUBLE_EQ(slowdown.least, least / 100.0) << count;
        EXPECT_DOUBLE_EQ(slowdown.most, (count + 1 - least) / 100.0) << count;
    }
}

TEST(Slowdown, OnlyAWholeIntervalDecides) {
    const Slowdown slowdown = slowdown_of(ladder(30));
    EXPECT_EQ(slowdown.against(0.07), Verdict::Over);
    EXPECT_EQ(slowdown.against(0.08), Verdict::Undecided);
    EXPECT_EQ(slowdown.against(0.22), Verdict::Undecided);
    EXPECT_EQ(slowdown.against(0.23), Verdict::Within);
}

TEST(Slowdown, NoiseSeldomFailsABuildAndSeldomHidesARegression) {
    EXPECT_EQ(failures_in_1000(1.0, 0.05), 0);
    EXPECT_LE(failures_in_1000(1.05, 0.05), 10);
    EXPECT_GE(failures_in_1000(1.2, 0.05), 950);
}

TEST(Slowdown, CallsTooShortForTheClockAreEqual) {
    EXPECT_EQ(slowdown_of(std::vector<TimedPair>(least_pairs)).against(0), Verdict::Within);
}

TEST(Slowdown, APercentageNeedsItsSign) {
    EXPECT_EQ(parse_percentage("5%"), 0.05);
    EXPECT_EQ(parse_percentage("12.5 %"), 0.125);
    EXPECT_EQ(parse_percentage("200%"), 2.0);
    EXPECT_EQ(parse_percentage("0"), 0.0);
    for (const char* text : {"", "%", "5", "0.05", "-1%", "5%%", "five%", "nan%", "inf%", "1e999%", "5,5%"})
        EXPECT_EQ(parse_percentage(text), std::nullopt) << text;
}

}  // namespace
}  // namespace Mln
