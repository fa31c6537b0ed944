#include "codegen/cuda/launcher.hpp"

#include <mln/c/abi.h>
#include <mln/c/driver.h>

#include <algorithm>
#include <utility>

#include "codegen/c_interface.hpp"
#include "codegen/cpu/kernel_emitter.hpp"

namespace Mln {
namespace {

using llvm::Value;

class LauncherEmitter {
public:
    LauncherEmitter(llvm::Function* function, const Kernel& kernel, std::span<const Launch> launches,
                    size_t first_entry)
        : kernel_(kernel),
          launches_(launches),
          first_entry_(first_entry),
          frame_(function, Ranges(kernel.dimensions)) {}

    void emit() {
        const std::vector<std::string> names = kernel_parameters(kernel_);
        for (llvm::Argument& parameter : frame_.function()->args())
            frame_.values[names[parameter.getArgNo()]] = &parameter;
        driver_ = frame_.field(builder_.getPtrTy(), frame_.values.at(".context"), offsetof(mln_context, driver));
        // Entries have a status of their own, on the device.
        status_ = std::exchange(frame_.values.at(".status"), driver_field(offsetof(mln_driver, workspace)));
        emit(kernel_.body);
        builder_.CreateRetVoid();
    }

private:
    Value* driver_field(size_t offset) { return frame_.field(builder_.getPtrTy(), driver_, offset); }

    void emit(const Block& block) {
        for (const std::span<const Statement> part : parts_of(block)) {
            if (is_launch(part)) {
                const auto start = [](const Launch& launch) { return launch.statements.data(); };
                emit_launch(std::ranges::find(launches_, part.data(), start) - launches_.begin());
            } else if (const auto* loop = part.front().as<Loop>()) {
                const Ranges outer = frame_.ranges;
                frame_.ranges.declare(loop->variable, {loop->begin, loop->end - 1});
                frame_.loop(loop->variable, loop->begin, loop->end, 1, [&] { emit(loop->body); });
                frame_.ranges = outer;
            } else if (const auto* branch = part.front().as<If>()) {
                Value* holds = builder_.CreateICmpSGE(frame_.index(branch->condition), builder_.getInt64(0));
                frame_.branch(holds, [&] { emit(branch->then_block); }, [&] { emit(branch->else_block); });
            }
        }
    }

    Value* array_of(llvm::Type* element, std::span<Value* const> values, const std::string& name) {
        Value* array = frame_.stack(element, std::ssize(values), name);
        for (size_t i = 0; i < values.size(); ++i)
            builder_.CreateStore(values[i], builder_.CreateConstGEP1_64(element, array, i));
        return array;
    }

    void emit_launch(size_t number) {
        const Launch& launch = launches_[number];
        std::vector<Value*> grid, arguments;
        Value* has_blocks = builder_.getTrue();
        for (const Index& extent : launch.grid) {
            Value* blocks = frame_.index(extent);
            has_blocks = builder_.CreateAnd(builder_.CreateICmpSGT(blocks, builder_.getInt64(0)), has_blocks);
            grid.push_back(builder_.CreateTrunc(blocks, builder_.getInt32Ty()));
        }
        for (const std::string& name : entry_parameters(kernel_, launch)) arguments.push_back(frame_.values.at(name));
        frame_.branch(has_blocks, [&] {
            Value* result =
                call_through(builder_, builder_.getInt32Ty(), driver_field(offsetof(mln_driver, launch)),
                             {driver_field(offsetof(mln_driver, self)), builder_.getInt64(first_entry_ + number),
                              array_of(builder_.getInt32Ty(), grid, "grid"),
                              array_of(builder_.getInt64Ty(), arguments, "arguments")});
            frame_.leave_if(builder_.CreateIsNotNull(result), [&] {
                builder_.CreateStore(builder_.getInt32(MLN_DEVICE_ERROR), status_);
                builder_.CreateRetVoid();
            });
        });
    }

    const Kernel& kernel_;
    std::span<const Launch> launches_;
    size_t first_entry_;
    Frame frame_;
    Builder& builder_ = frame_.builder;
    Value *driver_ = nullptr, *status_ = nullptr;
};

}  // namespace

std::vector<std::string> entry_parameters(const Kernel& kernel, const Launch& launch) {
    const std::set<std::string> used = names_in(launch.statements);
    std::vector<std::string> names{".status", ".scratch"};
    for (const KernelBuffer& argument : kernel.arguments)
        if (used.contains(argument.name)) names.push_back(argument.name);
    for (const Dimension& dimension : kernel.dimensions) names.push_back(dimension.name);
    for (const Statement* loop : launch.scope.loops) names.push_back(loop->as<Loop>()->variable);
    return names;
}

llvm::Function* emit_launcher(llvm::Module& host, const Kernel& kernel, std::span<const Launch> launches,
                              size_t first_entry, const Target& target) {
    llvm::Function* function = declare_kernel(host, kernel, target);
    LauncherEmitter(function, kernel, launches, first_entry).emit();
    return function;
}

}  // namespace Mln
