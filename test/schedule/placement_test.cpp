// Which device each buffer gets, and which copies go between the two.
#include "schedule/placement.hpp"

#include "loop/text.hpp"
#include "loop/verify.hpp"
#include "schedule/constant_plan.hpp"
#include "schedule/memory_plan.hpp"
#include "support/error_of.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

Program program_of(const std::string& function) {
    return parse_program(R"(program
        dimension k in 0..4 found
        kernel cpu(x: f32[4], output y: f32[4]) {}
        kernel gpu(x: f32[4], output y: f32[4]) on cuda {}
        kernel test(x: f32[4], output y: bool[]) on cuda {}
        kernel count(x: f32[4], output y: i64[]) on cuda {}
        kernel take(x: f32[4], output y: f32[k]) on cuda { dimension k in 0..4 }
        kernel staged(x: f32[4], output y: f32[4]) on cuda { allocate t: f32[100] }
        function f {)" + function +
                         "}");
}

/// `expected` is the whole function, in any layout.
void expect_placed(const std::string& function, const std::string& expected) {
    Program program = program_of(function);
    place_buffers(program);
    EXPECT_EQ(text_of(program), text_of(program_of(expected)));
}

TEST(Placement, AValueCrossesOnceForAllItsReadersAndViews) {
    expect_placed(R"(input x: f32[4] at 0  output y: f32[4] at 0  output z: f32[4] at 1
                     workspace a: f32[4]  view v: f32[2, 2] at 0 of a
                     call cpu(x, a)  call gpu(v, y)  call gpu(a, z))",
                  R"(input x: f32[4] at 0  output y: f32[4] at 0 on cuda  output z: f32[4] at 1 on cuda
                     workspace a: f32[4]  view v: f32[2, 2] at 0 of a
                     workspace a_cuda: f32[4] on cuda  view v_cuda: f32[2, 2] at 0 of a_cuda on cuda
                     call cpu(x, a)  copy a -> a_cuda  call gpu(v_cuda, y)  call gpu(a_cuda, z))");
}

TEST(Placement, ConstantsAreStoredForBothSidesAndInputsAreCopied) {
    const std::string ports = R"(output p: f32[4] at 0  output q: f32[4] at 1)";
    expect_placed(ports + R"(input x: f32[4] at 0  constant w: f32[4] of "%1"  workspace a: f32[4]
                     call gpu(w, a)  call cpu(w, p)  call gpu(x, a)  call cpu(x, q))",
                  ports + R"(input x: f32[4] at 0 on cuda  constant w: f32[4] of "%1" on cuda
                     workspace a: f32[4] on cuda  constant w_local: f32[4] of "%1"  workspace x_local: f32[4]
                     call gpu(w, a)  call cpu(w_local, p)  call gpu(x, a)  copy x -> x_local  call cpu(x_local, q))");
}

TEST(Placement, AnOutputThatIsAnInputStaysBesideIt) {
    const std::string body = "call gpu(x, a)  copy x -> p  copy u -> q  copy w -> r";
    const std::string host = R"(input u: f32[4] at 1  constant w: f32[4] of "%1"
                                output q: f32[4] at 1  output r: f32[4] at 2 )";
    expect_placed(
        host + "input x: f32[4] at 0  output p: f32[4] at 0  workspace a: f32[4] " + body,
        host + "input x: f32[4] at 0 on cuda  output p: f32[4] at 0 on cuda  workspace a: f32[4] on cuda " + body);
}

TEST(Placement, StateIsOnTheGpuWhoeverUsesIt) {
    expect_placed("state s: f32[4] at 0  workspace a: f32[4]  call cpu(s, a)  copy a -> s",
                  R"(state s: f32[4] at 0 on cuda  workspace a: f32[4]  workspace s_local: f32[4]
                     copy s -> s_local  call cpu(s_local, a)  copy a -> s)");
}

TEST(Placement, AFoundExtentIsReadAndReportedOnTheHost) {
    expect_placed(R"(input x: f32[4] at 0  output y: f32[k] at 0  output size: i64[] at 1  workspace n: i64[]
                     call count(x, n)  extent k = n  call take(x, y)  copy n -> size)",
                  R"(input x: f32[4] at 0 on cuda  output y: f32[k] at 0 on cuda  output size: i64[] at 1
                     workspace n: i64[] on cuda  workspace n_local: i64[]
                     call count(x, n)  copy n -> n_local  extent k = n_local  call take(x, y)  copy n_local -> size)");
}

TEST(Placement, WhatOnlyAnArmNeedsCrossesInThatArm) {
    const std::string host = "input c: bool[] at 0  input x: f32[4] at 1  workspace a: f32[4]  workspace b: f32[4] ";
    expect_placed(host + R"(workspace t: f32[4]  workspace u: f32[4]  workspace v: f32[4]
                     call cpu(x, a)  call cpu(x, b)
                     if c { call gpu(a, t)  call gpu(b, u) } else { call gpu(a, t) }
                     call gpu(b, v))",
                  host + R"(workspace t: f32[4] on cuda  workspace u: f32[4] on cuda  workspace v: f32[4] on cuda
                     workspace b_cuda: f32[4] on cuda  workspace a_cuda: f32[4] on cuda
                     call cpu(x, a)  call cpu(x, b)  copy b -> b_cuda
                     if c { copy a -> a_cuda  call gpu(a_cuda, t)  call gpu(b_cuda, u) }
                     else { copy a -> a_cuda  call gpu(a_cuda, t) }
                     call gpu(b_cuda, v))");
}

TEST(Placement, ALoopFetchesWhatChangesInEachTurnAndTheRestBefore) {
    const std::string host =
        "input x: f32[4] at 0  workspace fixed: f32[4]  workspace carried: f32[4]  workspace next: f32[4] ";
    expect_placed(host + R"(workspace c: bool[]  workspace t: f32[4]  workspace u: f32[4]
                     call cpu(x, fixed)  copy x -> carried  call gpu(carried, u)
                     loop { call test(carried, c) } while c { call gpu(fixed, t)  call cpu(t, next)  copy next -> carried }
                     call gpu(carried, u))",
                  host + R"(workspace c: bool[] on cuda  workspace t: f32[4] on cuda  workspace u: f32[4] on cuda
                     workspace carried_cuda: f32[4] on cuda  workspace fixed_cuda: f32[4] on cuda
                     workspace c_local: bool[]  workspace t_local: f32[4]
                     call cpu(x, fixed)  copy x -> carried  copy carried -> carried_cuda  call gpu(carried_cuda, u)
                     copy fixed -> fixed_cuda
                     loop { copy carried -> carried_cuda  call test(carried_cuda, c)  copy c -> c_local } while c_local {
                       call gpu(fixed_cuda, t)  copy t -> t_local  call cpu(t_local, next)  copy next -> carried
                     }
                     call gpu(carried_cuda, u))");
}

TEST(Placement, WhatALoopOnTheGpuStartsFromIsThereAlready) {
    const std::string body = "copy x -> carried  loop {} while c { call gpu(carried, next)  copy next -> carried }";
    expect_placed(
        "input c: bool[] at 0  input x: f32[4] at 1  workspace carried: f32[4]  workspace next: f32[4] " + body,
        R"(input c: bool[] at 0  input x: f32[4] at 1 on cuda
                     workspace carried: f32[4] on cuda  workspace next: f32[4] on cuda )" +
            body);
}

TEST(Placement, EachDeviceHasItsOwnWorkspaceAndConstants) {
    Program program = program_of(R"(
        constant v: f32[4] of "%1"  constant w: f32[4] of "%2"  workspace a: f32[4]  workspace b: f32[4]
        call cpu(v, a)  call cpu(w, a)  call staged(w, b))");
    place_buffers(program);
    EXPECT_EQ(plan_constants(program).bytes, 192);
    EXPECT_EQ(device_constant_bytes(program), 64);
    plan_memory(program);
    EXPECT_EQ(text_of(program), text_of(program_of(R"(shared_bytes 64  device_bytes 576
        constant v: f32[4] at 64 of "%1"  constant w: f32[4] at 0 of "%2" on cuda
        workspace a: f32[4] at 0  workspace b: f32[4] at 512 on cuda  constant w_local: f32[4] at 128 of "%2"
        workspace scratch1: u8[448] at 64 on cuda
        call cpu(v, a)  call cpu(w_local, a)  call staged(w, b) scratch scratch1)")));
}

TEST(Placement, TheVerifierRefusesABufferOnTheWrongDevice) {
    const auto fault = [](const std::string& rest) {
        return message_of([&] { program_of("workspace h: f32[4]  workspace d: f32[4] on cuda " + rest); });
    };
    EXPECT_THAT(fault("call gpu(h, d)"), HasSubstr("call gpu: h is on local, but is needed on cuda"));
    EXPECT_THAT(fault("call cpu(h, d)"), HasSubstr("call cpu: d is on cuda, but is needed on local"));
    EXPECT_THAT(fault("call staged(d, d) scratch h"), HasSubstr("h is on local"));
    EXPECT_THAT(fault("view v: f32[4] at 0 of d"), HasSubstr("d is on cuda"));
    EXPECT_THAT(fault("workspace c: bool[] on cuda  if c {}"), HasSubstr("c is on cuda"));
    EXPECT_THAT(fault("workspace n: i64[] on cuda  extent k = n"), HasSubstr("n is on cuda"));
}

}  // namespace
}  // namespace Mln
