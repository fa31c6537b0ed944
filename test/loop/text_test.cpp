// The text forms of kernels and programs, and their verifiers.
#include "loop/text.hpp"

#include <cmath>

#include "loop/verify.hpp"
#include "support/faulty_texts.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

const std::string every_field =
    R"(kernel all(x: f32[n, 8] strides(16, 2) offset(n + 3), ids: i64[n], constant w: f16[2, 8, 4] packed([p, k, j] -> [j + 4 * p, k] of [7, 8]), output y: f32[n]) exact {
  dimension n in 4..256 multiple_of 4
  #1 map i in 0..n parallel {
    #2 allocate top: f32[] private
    #3 allocate sum: f32[] private
    #4 index row = ids[i] in 0..n
    #5 prefetch w at 16 * i
    #40 reduce k in 0..min(8, n - i) vector(8) {
      #7 let v = when(k >= 1, 8 >= i + k) { x[row, k - 1] } else { -inf }
      #8 accumulate (top[], sum[]) with (v, 1.0) by (max(a0, b0), a1 * exp(a0 - b0) + b1) identity (-inf, 0.0)
      #9 sum[] += f32(w[0, k, k % 4]) * v
      #10 sum[] *= f32(index(k / 2))
      #11 top[] min= v
      #12 top[] max= v
      #13 accumulate (sum[]) with (v) by (a0 + b0) identity (-0.0)
    }
    #14 if i >= 2 {
      #15 y[i] = select(top[] < sum[], abs(top[]), sqrt(erf(bitcast(f32, bitcast(u32, tanh(sum[]))))))
    } else {
      #16 for k in 1..3 unroll {
      }
    }
  }
  #17 map b in 0..n grid_y {
    #18 allocate tile: bf16[n] shared
    #19 map t in 0..32 thread_z {
      #20 if 0 >= t {
        #21 barrier
      }
    }
  }
}
)";

const std::string program = R"(program
dimension n in 1..8
dimension found in 0..8

kernel copy(input: f32[n, 2], constant w: f32[2, 4] packed([p, j] -> [j + 4 * p] of [7]), output output: f32[n, 2]) {
  dimension n in 1..8
}

function forward {
  size total = 2 * n
  shared_bytes 8 * n
  worker_bytes 64
  state_bytes 128
  input x: f32[total] at 0 of "the \"x\""
  output y: f32[n, 2] at 0 of "y"
  state at: bool[] at 64 of "flag"
  constant w: f32[7] of "%3"
  workspace call: f32[n, 2] on cuda
  workspace count: i64[1] at 0
  view half: f32[n] at 4 * n of x

  check n % 2 == 0 "n is even"
  call copy(x, w, call) scratch count origins ["a", "b.c"]
  extent found = count
  if at {
    copy call -> y
  } else {
    loop {
      call copy(y, w, call)
    } while at {
      copy x -> y
    }
  }
}
)";

Kernel kernel_with(const std::string& body) {
    return parse_kernel("kernel k(x: f32[n], constant c: i64[4], output y: f32[n]) {\ndimension n in 1..9\n" + body +
                        "\n}");
}

std::string reprinted(const std::string& expr) {
    return text_of(kernel_with("let a = 1.0 let b = 2.0 let result = " + expr).body.back().as<Let>()->value);
}

TEST(KernelText, RoundTripsEveryField) {
    const Kernel kernel = parse_kernel(every_field);
    EXPECT_EQ(text_of(kernel), every_field);
    EXPECT_EQ(kernel.arguments[0].offset, parse_index("n + 3"));
    EXPECT_EQ(kernel.arguments[2].packing->source_shape, (Shape{7, 8}));
    EXPECT_EQ(kernel.body[0].as<Loop>()->body.back().as<If>()->condition, parse_index("i - 2"));
}

TEST(KernelText, NumbersStatementsThatHaveNoId) {
    EXPECT_THAT(text_of(kernel_with("barrier #5 barrier if 3 < n { barrier } if n <= 2 {} if n > 2 {}")),
                HasSubstr("#6 barrier\n  #5 barrier\n  #7 if n >= 4 {\n    #8 barrier\n  }\n"
                          "  #9 if 2 >= n {\n  }\n  #10 if n >= 3 {"));
}

TEST(KernelText, ReservesNoWord) {
    for (const std::string word : {"input", "output", "constant", "max", "map", "index", "exp", "when", "else", "f32",
                                   "private", "strides", "offset", "packed", "dimension", "in", "inf", "true", "at"}) {
        const std::string value = word == "inf" || word == "true" ? "$" + word : word;
        for (const std::string& text :
             {fmt::format("kernel k({0}: f32[], output y: f32[]) {{ y[] = -{0}[] }}", word),
              fmt::format("kernel k(output {0}: f32[]) {{ {0}[] = 1.0 allocate t: f32[] {0}[] max= 1.0 "
                          "if 1 >= 0 {{}} {0}[] += {0}[] }}",
                          word),
              fmt::format("kernel k(output y: f32[4]) {{ map {0} in 0..4 {{ map j in {0}..{0} unroll {{}} }} "
                          "let {0} = 1.0 y[0] = max(-{1}, {1}) y[1] = {1} y[2] = inf }}",
                          word, value)}) {
            const std::string printed = text_of(parse_kernel(text));
            EXPECT_EQ(text_of(parse_kernel(printed)), printed);
        }
    }
}

TEST(ExprText, KeepsJustTheParenthesesThatMatter) {
    for (const std::string expr : {"a - (b - a)", "a + (b + a)", "(a + b) * a", "a / (b * a)", "-(a * b)", "-(-a)",
                                   "-(1.0)", "a - -1.0", "(a < b) == (b < a)", "f32(a)", "a == b"})
        EXPECT_EQ(reprinted(expr), expr);
    EXPECT_EQ(reprinted("((a - b) - (a * (-b))) < ((a / b) * a)"), "a - b - a * -b < a / b * a");
}

TEST(ExprText, PrintsConstantsInTheirShortestForm) {
    for (const std::string number : {"0.1", "-0.0", "nan", "inf", "-inf:f16", "1e-45", "3.4028235e+38", "16777216.0",
                                     "0.1:f16", "3.14:bf16", "0.30000000000000004:f64", "5e-324:f64", "true", "false",
                                     "-8:i4", "-9223372036854775808", "18446744073709551615:u64"})
        EXPECT_EQ(reprinted(number), number);
    EXPECT_EQ(reprinted("0.100000001"), "0.1");
    EXPECT_EQ(reprinted("2:f16"), "2.0:f16");
}

TEST(ExprText, ConstantsReadBackExactly) {
    for (const DType dtype : {DType::Float16, DType::BFloat16, DType::Float32, DType::Float64}) {
        for (int step = -200; step < 200; ++step) {
            const Expr number = constant(dtype, std::pow(1.7, step));
            EXPECT_EQ(kernel_with("let a = " + text_of(number)).body[0].as<Let>()->value.constant, number.constant);
        }
    }
}

TEST(ExprText, KeepsTheBitsOfANan) {
    for (const std::string number : {"-nan", "nan(0x8000020000000)", "-nan(0xc000000000000):f16", "nan(0x1):f64"})
        EXPECT_EQ(reprinted(number), number);
    EXPECT_EQ(reprinted("nan(0x8000000000000)"), "nan");
    for (const std::string number : {"nan(0x)", "nan(0x0)", "nan(0x1z)", "nan(0x10000000000000)"})
        EXPECT_THAT(message_of([&] { reprinted(number); }), HasSubstr("the fraction of a NaN must be from 0x1 to"));
}

TEST(KernelText, HashIgnoresOnlyTheName) {
    const std::string hash = structural_hash(parse_kernel(every_field));
    EXPECT_EQ(structural_hash(parse_kernel(replaced(every_field, "all(", "other("))), hash);
    EXPECT_NE(structural_hash(parse_kernel(replaced(every_field, "#40", "#41"))), hash);
    EXPECT_NE(structural_hash(parse_kernel(replaced(every_field, " exact", ""))), hash);
}

TEST(KernelText, ErrorsHaveLocations) {
    expect_faults(kernel_with, {
                                   {"mapp i in 0..4 {}", "did you mean \"map\"?"},
                                   {"map i in 0..4 fast {}", ":3:15: error: expected a binding"},
                                   {"y[0] = z[0]", ":3:8: error: there is no buffer called z"},
                                   {"y[0] = n", ":3:8: error: there is no value called n"},
                                   {"y[0] = tan(1.0)", ":3:8: error: there is no function called tan"},
                                   {"y[0] = max(1.0)", ":3:8: error: max takes 2"},
                                   {"y[0] = )", ":3:8: error: expected a value"},
                                   {"y[0] -= 1.0", ":3:6: error: expected =, +="},
                                   {"y[n / 0] = 1.0", ":3:8: error: an extent or index is divided by 0"},
                                   {"let a = 300:u8", ":3:9: error: 300 is not a value of u8"},
                                   {"#99999999999 barrier", ":3:2: error: a statement's id must be"},
                                   {"if n {}", ":3:6: error: expected >="},
                                   {"} }", ":3:3: error: expected the end"},
                                   {repeated("if 1 >= 0 {", 50'000), "nested too deeply"},
                                   {"y[0] = " + repeated("(", 50'000), "nested too deeply"},
                                   {"y[0] = " + repeated("1.0 + ", 50'000), "nested too deeply"},
                               });
}

TEST(KernelText, TruncatedTextIsAnError) {
    EXPECT_EQ(refused_prefixes([](const std::string& text) { parse_kernel(text); }, every_field),
              every_field.size() - 1);
}

TEST(KernelVerifier, AcceptsSiblingsAndInnerAccumulators) {
    EXPECT_NO_THROW(kernel_with("map i in 0..n unroll { let a = 1.0 } map i in 0..n { let a = 1 }"));
    EXPECT_NO_THROW(kernel_with("reduce i in 0..4 { allocate t: f32[4] reduce j in 0..4 { t[i] += 1.0 } }"));
}

TEST(KernelVerifier, RefusesEachFault) {
    expect_faults(
        kernel_with,
        {
            {"#1 barrier #1 barrier", "kernel k, #1 barrier: it needs an id of its own"},
            {"map i in 0..4 { map i in 0..4 {} }", "i is already declared"},
            {"let n = 1.0", "n is already declared"},
            {"map i in 0..i {}", "no index i is in scope"},
            {"map i in 0..4 {} y[i] = 1.0", "no index i is in scope"},
            {"if 1 >= 0 { let a = 1.0 } else { y[0] = a }", "no value a is in scope"},
            {"if 1 >= 0 { allocate t: f32[] } t[] = 1.0", "no buffer t is in scope"},
            {"prefetch z at 0", "no buffer z is in scope"},
            {"allocate t: f32[4] private prefetch t at 0", "only an argument or a CPU's scratch can be prefetched"},
            {"y[0, 0] = 1.0", "y has rank 1, but 2 subscript(s)"},
            {"y[0] = c[0]", "c[0] is i64, but must be f32"},
            {"y[0] = 1 + x[0]", "1 is i64, but must be f32"},
            {"y[0] = select(1.0, 1.0, 2.0)", "must be bool"},
            {"y[0] = when(n >= 2) { 1.0 } else { 1 }", "must be i64"},
            {"let a = exp(1)", "exp needs a float"},
            {"let a = pow(1, 2)", "pow needs a float"},
            {"let a = xor(1.0, 2.0)", "xor needs an integer"},
            {"let a = shift_left(true, true)", "shift_left needs an integer"},
            {"let a = bitcast(i16, 1.0)", "f32 and i16 have different widths"},
            {"index i = x[0] in 0..4", "must be i64"},
            {"x[0] = 1.0", "it writes to x, which is read-only"},
            {"c[0] += 1", "it writes to c, which is read-only"},
            {"allocate t: f32[n] private", "its shape must be constant"},
            {"allocate t: f32[-1]", "negative extent"},
            {"map i in 0..4 { allocate t: f32[i] }", "uses i, which is not a dimension"},
            {"allocate t: f32[4] strides(1, 1)", "has rank 1, but 2 stride(s)"},
            {"allocate t: f32[4] packed([] -> [] of [])", "must name each axis"},
            {"reduce i in 0..4 { y[i] += 1.0 }", "depends on i, which is being reduced"},
            {"accumulate (y[0]) with (1.0) by (a0, b0) identity (0.0)", "one result and one identity"},
            {"accumulate (y[0]) with (1.0) by (a0 < b0) identity (0.0)", "is bool, but must be f32"},
            {"accumulate (y[0]) with (1.0) by (f32(index(n))) identity (0.0)", "no index n"},
            {"reduce i in 0..4 parallel {}", "only a map can be parallel"},
            {"for i in 0..4 vector(4) {}", "only a map or a reduce"},
            {"map i in 0..4 vector(0) {}", "cannot have 0 lanes"},
            {"map i in 0..4 vector(3) {}", "cannot have 3 lanes"},
            {"map i in 0..4 vector(4) { if i >= 1 { map j in 0..2 {} } }", "inside the vector loop"},
            {"map i in 0..4 vector(4) { allocate t: f32[] }", "inside the vector loop"},
            {"map i in 0..(n - 5) / n * 4611686018427387904 unroll {}", "has no constant bound"},
        });
    expect_faults([](const std::string& text) { parse_kernel(text); },
                  {{"kernel k(temporary t: f32[]) {}", "cannot be a temporary"},
                   {"kernel k(t: f32[] shared) {}", "must be in global memory"}});
}

TEST(KernelVerifier, RefusesWhatTextCannotSay) {
    const auto error_with = [](const Expr& value) {
        Kernel kernel = kernel_with("y[0] = 1.0");
        kernel.body[0].as<Store>()->value = value;
        return message_of([&] { verify(kernel); });
    };
    EXPECT_THAT(error_with({.op = Op::Add}), HasSubstr("wrong number of operands"));
    EXPECT_THAT(error_with({.constant = 0.1}), HasSubstr("not a value of its type"));
    EXPECT_THAT(error_with(load(DType::Float32, {"c", {0}})), HasSubstr("must be i64"));
}

TEST(ProgramText, RoundTripsEveryField) {
    EXPECT_EQ(text_of(parse_program(program)), program);
}

TEST(ProgramText, BadTextIsAnError) {
    const auto parse = [](const std::string& text) { parse_program(text); };
    EXPECT_GT(refused_prefixes(parse, program), program.size() - 20);
    expect_faults(parse, {{"program\nfunction f { cal k() }", ":2:14: error: expected a statement"},
                          {"program function f {" + repeated("if c {", 50'000), "nested too deeply"}});
}

TEST(ProgramVerifier, AcceptsPackedSizesAndCheckedEqualities) {
    EXPECT_NO_THROW(parse_program(replaced(program, "w: f32[7]", "w: f32[8]")));
    const std::string unequal = replaced(program, "y: f32[n, 2]", "y: f32[found, 2]");
    EXPECT_THROW(parse_program(unequal), Error);
    EXPECT_NO_THROW(parse_program(replaced(unequal, "n % 2 == 0", "n == found")));
}

TEST(ProgramVerifier, RefusesEachFault) {
    const auto with = [](const std::string& from, const std::string& to) { return replaced(program, from, to); };
    expect_faults([](const std::string& text) { parse_program(text); },
                  {
                      {with("dimension found", "dimension n"), "dimension n is declared twice"},
                      {with("  dimension n", "dimension m in 1..2 dimension n"), "which the program lacks"},
                      {program + "kernel copy() {}", "kernel copy is declared twice"},
                      {program + "kernel bad(x: f32[m]) {}", "kernel bad: the layout of x"},
                      {program + "function forward {}", "function forward is declared twice"},
                      {with("2 * n", "2 * total"), "no dimension or size called total"},
                      {with("view half", "view y"), "buffer y is declared twice"},
                      {with("of x", "of z"), "buffer z is not declared"},
                      {with("4 * n of", "4 * n + 1 of"), "the view half does not fit in x"},
                      {with("call copy(x", "call other(x"), "there is no kernel called other"},
                      {with("(x, w, call)", "(x, w)"), "call copy: it takes 3 argument(s), but has 2"},
                      {with("x: f32[total]", "x: i32[total]"), "x is i32[total], but argument input is f32[n, 2]"},
                      {with("(x, w, call)", "(half, w, call)"), "half is f32[n], but argument input"},
                      {with("(input: f32[n, 2]", "(input: f32[n, 2] offset(1)"), "but argument input"},
                      {with("w: f32[7]", "w: f32[6]"), "w is f32[6], but argument w"},
                      {with("constant w: f32[7]", "workspace w: f32[8]"), "argument w must be a constant"},
                      {with("(x, w, call)", "(y, w, x)"), "it writes to x"},
                      {with("scratch count", "scratch w"), "it writes to w"},
                      {with("x -> y", "x -> half"), "it writes to half"},
                      {with("x -> y", "half -> y"), "which has another size"},
                      {with("if at", "if count"), "count must be one bool"},
                      {with("while at", "while y"), "y must be one bool"},
                      {with("found = count", "found = at"), "at must be one i64"},
                      {with("found = count", "total = count"), "there is no dimension called total"},
                  });
}

}  // namespace
}  // namespace Mln
