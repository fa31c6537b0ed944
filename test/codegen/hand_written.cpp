#include "codegen/hand_written.hpp"

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SourceMgr.h>

#include <numeric>

#include "codegen/cuda/retarget.hpp"
#include "support/error_of.hpp"

namespace Mln::HandWritten {
namespace {

std::string module_text(std::string body, const std::string& attributes) {
    const std::string barrier = "BARRIER";
    for (size_t at = 0; (at = body.find(barrier)) != std::string::npos;)
        body.replace(at, barrier.size(), "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)");
    return R"(
        target datalayout = "e-p3:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"
        target triple = "nvptx64-nvidia-cuda"
        @shared = external addrspace(3) global [0 x i8], align 16
        @message = private constant [16 x i8] c"x[i] is outside\00"
        declare void @mln.require(i1, ptr)
        define ptx_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out, i64 %n) )" +
           attributes + R"( {
        start:
            %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
            %b = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
            %n32 = trunc i64 %n to i32
            %u = xor i32 %t, 1
            %in.t = getelementptr i32, ptr addrspace(1) %in, i32 %t
            %out.t = getelementptr i32, ptr addrspace(1) %out, i32 %t
            %shared.t = getelementptr i32, ptr addrspace(3) @shared, i32 %t
            %shared.u = getelementptr i32, ptr addrspace(3) @shared, i32 %u
        )" +
           body + "\nret void\n}";
}

}  // namespace

Words counting(size_t count) {
    Words words(count);
    std::iota(words.begin(), words.end(), 0);
    return words;
}

Words tabulate(uint32_t count, const std::function<uint32_t(uint32_t)>& word) {
    Words words = counting(count);
    for (uint32_t& each : words) each = word(each);
    return words;
}

std::string image_of(const std::string& body, const std::string& attributes, const Target& target) {
    llvm::LLVMContext context;
    llvm::SMDiagnostic problem;
    const auto module = llvm::parseAssemblyString(module_text(body, attributes), problem, context);
    if (!module) bug("{}: {}", problem.getLineContents().str(), problem.getMessage().str());
    return retarget_to_host(*module, target);
}

SimulatedModule kernel(const std::string& body) {
    return SimulatedModule(image_of(body));
}

Words run(const SimulatedModule& module, const Setting& setting) {
    Words out(setting.out_words);
    const auto address = [](const Words& words) { return reinterpret_cast<uintptr_t>(words.data()); };
    const std::array<uint64_t, 3> arguments{address(setting.in), address(out), static_cast<uint64_t>(setting.n)};
    module.launch({"k", setting.grid, setting.block, setting.shared_bytes, arguments},
                  {{address(setting.in), 4 * setting.in.size()}, {address(out), 4 * out.size()}});
    return out;
}

std::string fault_of(const SimulatedModule& module, const Setting& setting) {
    return error_of([&] { run(module, setting); }).what();
}

}  // namespace Mln::HandWritten
