#include "schedule/volatile_constants.hpp"

#include <algorithm>

#include "loop/scratch.hpp"

namespace Mln {
namespace {

/// An artifact's weights start at a multiple of this.
constexpr int64_t page_bytes = 4096;

class Mover {
public:
    void append(std::span<const PlacedConstant> constants) {
        for (const PlacedConstant& constant : constants) {
            const int64_t bytes = aligned_bytes(constant.layout.dtype, constant.layout.shape).evaluate({});
            // An empty constant has the offset of the next one, and may go on sharing it.
            if (bytes > 0 || !moves_.contains(constant.offset)) moves_[constant.offset] = plan_.bytes;
            plan_.constants.emplace_back(constant).offset = plan_.bytes;
            plan_.bytes += bytes;
        }
    }

    int64_t start_page() { return plan_.bytes = round_up(plan_.bytes, page_bytes).evaluate({}); }

    ConstantPlan finish(std::span<Program> variants) {
        for (Program& program : variants)
            for (Host::Function& function : program.functions)
                for (Host::Buffer& buffer : function.buffers)
                    if (buffer.storage == Host::Storage::Constant) buffer.place = moves_.at(buffer.place->evaluate({}));
        return std::move(plan_);
    }

private:
    ConstantPlan plan_;
    std::map<int64_t, int64_t> moves_;
};

}  // namespace

void gather_volatile_constants(std::span<Program> variants, ConstantPlan& plan,
                               const std::function<bool(const PlacedConstant&)>& is_volatile) {
    const int64_t device_end = device_constant_bytes(variants.front());
    std::vector<PlacedConstant> on_device, released, on_host;
    for (const PlacedConstant& constant : plan.constants)
        (is_volatile(constant) ? released : constant.offset < device_end ? on_device : on_host).push_back(constant);
    if (released.empty()) return;

    Mover mover;
    mover.append(on_device);
    const int64_t start = mover.start_page();
    mover.append(released);
    const int64_t end = mover.start_page();
    mover.append(on_host);
    plan = mover.finish(variants);
    plan.volatile_offset = start;
    plan.volatile_bytes = end - start;
}

}  // namespace Mln
