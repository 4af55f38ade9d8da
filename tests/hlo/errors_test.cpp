// What is refused, and what the message says.
#include "hlo/support.hpp"

namespace rf::hlo {
namespace {

using testing::HasSubstr;

std::string failure_of_text(const std::string& text) {
  return failure_of([&] { (void)run_test_case(only_section("in.mlir", text)); });
}

// %x is a tensor<2xf32>.
std::string failure_of_ops(const std::string& ops) {
  return failure_of_text(
      "func.func @main() {\n%x = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>\n" + ops +
      "\nreturn\n}");
}

TEST(HloErrors, TheCaretFollowsTabsAndWideCharacters) {
  EXPECT_EQ(failure_of_text("\xEF\xBB\xBF// one\r\n\tfunc.func @\"\xC3\xA9\"() { return %y }\r\n"),
            "in.mlir:2:28: error: %y is not defined here\n"
            "\tfunc.func @\"\xC3\xA9\"() { return %y }\n"
            "\t                          ^");
  const std::string message =
      failure_of_ops("stablehlo.constant dense<[" + repeat("1, ", 5000) + "x]> : tensor<5001xi8>");
  EXPECT_THAT(message, testing::StartsWith("in.mlir:3:15027: error: expected an integer"));
  EXPECT_LT(message.size(), 300);
}

TEST(HloErrors, MistakesAreNamed) {
  for (const auto& [ops, message] : std::vector<std::pair<std::string, std::string>>{
           {"%x = stablehlo.abs %x : tensor<2xf32>", "3:1: error: %x is defined twice"},
           {"stablehlo.abs %x#1 : tensor<2xf32>", "%x has only 1 results"},
           {"stablehlo.abs %x : tensor<3xf32>", "gives (tensor<2xf32>), and not (tensor<3xf32>)"},
           {"\"stablehlo.abs\"(%x) : (tensor<2xi8>) -> tensor<2xi8>", "is tensor<2xf32>, and not"},
           {"stablehlo.add %x : tensor<2xf32>", "needs 2 operands, but has 1"},
           {"stablehlo.xor %x, %x : tensor<2xf32>", "stablehlo.xor does not take f32"},
           {"stablehlo.constant dense<[1, 2]> : tensor<3xi8>", "this list has 2 elements"},
           {"stablehlo.constant dense<256> : tensor<ui8>", "does not fit in ui8"},
           {"stablehlo.constant dense<\"0x010203\"> : tensor<2xi8>", "holds 3 bytes"},
           {"stablehlo.constant dense<[1, 2> : tensor<2xi8>", "expected ']'"},
           {"stablehlo.slice %x [1:3] : (tensor<2xf32>) -> tensor<2xf32>", "cannot take 1:3:1"},
           {"call @absent() : () -> ()", "there is no function @absent"},
           {"call @main() : () -> ()", "of @main is recursive"},
           {"stablehlo.abs %x : tensor<?xf32>", "the type tensor<?xf32> is not supported"},
           {"stablehlo.custom_call @lapack(%x) : (tensor<2xf32>) -> ()",
            "@lapack is not supported"},
       }) {
    EXPECT_THAT(failure_of_ops(ops), HasSubstr(message));
  }
  EXPECT_THAT(failure_of_text(" // nothing"), HasSubstr("holds no program"));
  EXPECT_THAT(failure_of_text("func.func @f() {"), HasSubstr("but the text ends"));
  EXPECT_THAT(failure_of_text("func.func @f() { return }\nfunc.func @g() { return }"),
              HasSubstr("choose a function from: @f @g"));
}

TEST(HloErrors, AnUnsupportedOpIsRefusedBeforeAnythingRuns) {
  const std::string fails = "check.expect_eq_const %x, dense<0.0> : tensor<2xf32>\n";
  EXPECT_THAT(failure_of_ops(fails + "%y = stablehlo.fft %x, type = FFT : (a) -> b"),
              HasSubstr("4:6: error: stablehlo.fft is not supported"));
  EXPECT_THAT(failure_of_ops(fails + "\"stablehlo.after_all\"() : () -> !stablehlo.token"),
              HasSubstr("stablehlo.after_all is not supported"));
}

TEST(HloErrors, EachKindOfCheckCanFail) {
  const std::string near = "%y = stablehlo.constant dense<[1.0, 2.0000005]> : tensor<2xf32>\n";
  const std::string both = " : (tensor<2xf32>, tensor<2xf32>) -> ()";
  EXPECT_THAT(failure_of_ops(near + "check.expect_eq %x, %y : tensor<2xf32>"),
              HasSubstr("4:1: error: the check fails: element [1] has 2, and not 2.0000005"));
  EXPECT_EQ(failure_of_ops(near + "stablehlo.custom_call @check.expect_close(%x, %y)" + both), "");
  for (const std::string& check : {
           "\"check.expect_close\"(%x, %y)" + both,
           "\"check.expect_close\"(%x, %x) {min_ulp_difference = 1}" + both,
           "stablehlo.custom_call @check.expect_eq(%x, %y)" + both,
           std::string("check.expect_almost_eq_const %x, dense<[1.0, 2.001]> : tensor<2xf32>"),
           std::string("check.expect_almost_eq_const %x, dense<0x7FC00000> : tensor<2xf32>"),
       }) {
    EXPECT_THAT(failure_of_ops(near + check), HasSubstr("the check fails")) << check;
  }
}

TEST(HloErrors, RanksThatDisagreeOrFailAreNoHang) {
  const auto run_pair = [](std::string_view first, std::string_view second) {
    constexpr std::string_view kFunction = R"(func.func @{0}() {{
      %x = stablehlo.constant dense<{1}> : tensor<1xi32>
      "stablehlo.collective_broadcast"(%x, %x) {{replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>,
          has_dynamic_root}} : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
      return }})";
    return failure_of_text(
        fmt::format(kFunction, "a", first) + fmt::format(kFunction, "b", second) +
        R"(func.func @main() { "interpreter.run_parallel"() {programs = [[@a], [@b]]} : () -> ()
           return })");
  };
  EXPECT_THAT(run_pair("1", "2"), HasSubstr("the root of operand 0 is 2, but its group has 2"));
  EXPECT_THAT(run_pair("1", "0"),
              testing::ContainsRegex("in.mlir:.*rank 0 called broadcast.*root"));
}

TEST(HloErrors, LimitsAreStated) {
  EXPECT_THAT(failure_of_ops("\"a.b\"() {c = " + repeat("[", 100000)), HasSubstr("limit of 200"));
  EXPECT_THAT(failure_of_ops(repeat("\"a.b\"() ({", 100000)), HasSubstr("limit of 200"));
  EXPECT_THAT(failure_of_ops("stablehlo.iota dim = 0 : tensor<99999999999x99999999999xi8>"),
              HasSubstr("limit of 64 GiB"));
  EXPECT_THAT(failure_of_ops("stablehlo.iota dim = 0 : tensor<" + repeat("1x", 33) + "i8>"),
              HasSubstr("limit of 32"));
  EXPECT_THAT(failure_of_ops("stablehlo.constant dense<[1]> : tensor<60000000000xi8>"),
              HasSubstr("fewer than the 60000000000 elements"));
  EXPECT_THAT(failure_of_text("!a = !a\nfunc.func @f(%x: !a) { return }"),
              HasSubstr("never leads"));

  const auto chain = [](int length, int calls) {
    std::string text = "func.func private @f0() { return }\n";
    for (int at = 1; at <= length; ++at) {
      const std::string call = fmt::format("call @f{}() : () -> ()\n", at - 1);
      text += fmt::format("func.func @f{}() {{ {} return }}\n", at, repeat(call, calls));
    }
    return failure_of_text(text);
  };
  EXPECT_EQ(chain(150, 1), "");
  EXPECT_THAT(chain(250, 1), HasSubstr("limit of 200"));
  EXPECT_THAT(chain(60, 2), HasSubstr("limit of 1048576 ops"));
}

}  // namespace
}  // namespace rf::hlo
