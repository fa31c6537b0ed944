#include "loop/transformations/trial.hpp"

#include <gtest/gtest.h>

#include <sstream>

#include "loop/text.hpp"
#include "loop/transformations/meaning.hpp"
#include "transform/record.hpp"

namespace Mln {
namespace {

std::string squeezed(const std::string& text) {
    std::istringstream words(text);
    std::string all;
    for (std::string word; words >> word;) all += word + " ";
    return all;
}

}  // namespace

Trial::Trial(const std::string& body, const std::string& flags)
    : Trial(parse_kernel("kernel k(x: f32[n], m: f32[n, 10], constant w: f32[10, 7], ids: i64[n], output y: f32[n], "
                         "output z: f32[n, 10]) " +
                         flags + " { dimension n in 1..100 " + body + " }")) {}

Trial::Trial(const Kernel& kernel) : recorder_(kernel) {
    recorder_.observe([original = kernel, steps = std::vector<Step>()](const Step& step, const Kernel& now) mutable {
        SCOPED_TRACE(text_of(step));
        steps.push_back(step);
        expect_same_meaning(original, now);
        expect_replay(original, steps, now);
    });
}

void Trial::expect(const std::string& body) const {
    Kernel bare = kernel();
    bare.dimensions.clear();
    const std::string text = text_of(bare);
    const size_t start = text.find('\n');
    EXPECT_EQ(squeezed(text.substr(start, text.rfind('}') - start)), squeezed(body));
}

void expect_replay(const Kernel& original, std::span<const Step> steps, const Kernel& result) {
    Recorder<Kernel> again(original);
    for (const Step& step : parse_steps(to_json(steps), "steps.json")) {
        EXPECT_EQ(check_round_trip(loop_transformations(), again, step), accepted);
        Replayer(loop_transformations()).replay(again, {&step, 1}, "the test");
    }
    EXPECT_EQ(to_json(again.steps()), to_json(steps));
    EXPECT_EQ(text_of(again.ir()), text_of(result));
}

}  // namespace Mln
