// Values go at their last use, and are not copied without need.
#include "hlo/support.hpp"

namespace rf::hlo {
namespace {

constexpr size_t kTensorBytes = 512 * 512 * 4;

// In tensors of type !t. The ops go from %0 to %last.
double peak_of(const std::string& ops) {
  const Program program(only_section("in", R"(
      !t = tensor<512x512xi32>
      func.func @main() -> !t {
        %one = stablehlo.constant dense<1> : tensor<i32>
        %rows = stablehlo.iota dim = 0 : !t
        %0 = stablehlo.negate %rows : !t)" + ops +
                                               "\nreturn %last : !t }"),
                        {});
  Runner runner(program, nullptr);
  release_spare_memory();
  (void)runner.run({});
  return static_cast<double>(peak_bytes_in_use()) / kTensorBytes;
}

TEST(HloMemory, AChainHoldsTwoValuesAtMost) {
  std::string ops;
  for (int at = 0; at < 20; ++at) {
    ops += fmt::format(
        "\n%{} = stablehlo.pad %{}, %one, low = [1, 0], high = [-1, 0], interior = [0, 0] : (!t, "
        "tensor<i32>) -> !t",
        at + 1, at);
  }
  EXPECT_EQ(peak_of(replace_all(ops, "%20", "%last")), 2);
}

TEST(HloMemory, FusionKeepsNoTermOfALongSumAlive) {
  std::string ops;
  for (int at = 0; at < 8; ++at) {
    ops += fmt::format(
        "\n%term{0} = stablehlo.concatenate %rows, dim = 0 : (!t) -> !t"
        "\n%{1} = stablehlo.add %{0}, %term{0} : !t",
        at, at + 1);
  }
  EXPECT_EQ(peak_of(replace_all(ops, "%8", "%last")), 2);
}

TEST(HloMemory, ALoopUpdatesInPlace) {
  EXPECT_EQ(peak_of(R"(
      %end = stablehlo.constant dense<9> : tensor<i32>
      %i, %last = stablehlo.while(%n = %one, %x = %0) : tensor<i32>, !t cond {
        %more = stablehlo.compare LT, %n, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %row = stablehlo.dynamic_slice %x, %n, %n, sizes = [1, 9] : (!t, tensor<i32>, tensor<i32>) -> tensor<1x9xi32>
        %y = stablehlo.dynamic_update_slice %x, %row, %one, %n : (!t, tensor<1x9xi32>, tensor<i32>, tensor<i32>) -> !t
        %square = stablehlo.multiply %y, %y : !t
        %z = stablehlo.add %square, %y : !t
        %next = stablehlo.add %n, %one : tensor<i32>
        stablehlo.return %next, %z : tensor<i32>, !t
      })"),
            1);
}

}  // namespace
}  // namespace rf::hlo
