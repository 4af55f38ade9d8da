// Modes, colors and keys, and the grid that is inferred.
#include "hlo/support.hpp"
#include "report.hpp"

namespace rf::hlo {
namespace {

using testing::HasSubstr;

std::string channel(int handle) {
  return fmt::format("channel_handle = #stablehlo.channel_handle<handle = {}, type = 0>", handle);
}
const std::string kGlobal = channel(1) + ", use_global_device_ids";

std::string matrix(const std::vector<Dims>& rows) {
  std::string text;
  for (const Dims& row : rows) text += (text.empty() ? "" : ", ") + describe(row);
  return fmt::format("dense<[{}]> : tensor<{}x{}xi64>", text, rows.size(), rows[0].size());
}

std::string op(std::string_view name, const std::vector<Dims>& groups,
               const std::string& attributes, std::string_view result = "4x4") {
  const char* body = name.find("reduce") == std::string_view::npos ? "" : R"(({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %c = stablehlo.minimum %a, %b : tensor<f32>
      stablehlo.return %c : tensor<f32> }))";
  return fmt::format(
      "\"stablehlo.{}\"(%x) {} {{{} = {}, {}}} : (tensor<4x4xf32>) -> tensor<{}xf32>\n", name, body,
      name.ends_with("permute") ? "source_target_pairs" : "replica_groups", matrix(groups),
      attributes, result);
}

std::string function(const std::string& ops) {
  return "func.func @f(%x: tensor<4x4xf32>) {\n" + ops + "return\n}";
}

std::string lower(const std::string& ops, GridChoice grid = {}, Format format = Format::kJson) {
  return report_lowering("in", function(ops), {grid}, format);
}

TEST(HloLowering, EachModeHasItsColorsAndKeys) {
  const auto expect = [](const std::string& text, const char* mode, const char* colors_and_keys) {
    EXPECT_THAT(lower(text, {4, 2}), testing::AllOf(HasSubstr(mode), HasSubstr(colors_and_keys)));
  };
  expect(op("all_reduce", {{0, 1, 2, 3}}, channel(0)), R"("cross_replica")",
         R"("colors":[0,1,0,1,0,1,0,1],"keys":[0,0,1,1,2,2,3,3])");
  expect(op("all_reduce", {{0, 1}, {2, 3}}, channel(1)), R"("cross_replica_and_partition")",
         R"("colors":[0,0,0,0,1,1,1,1],"keys":[0,2,1,3,0,2,1,3])");
  expect(op("all_to_all", {{0, 1}},
            channel(1) + ", split_dimension = 0, concat_dimension = 0, split_count = 2"),
         R"("cross_partition")", R"("colors":[0,0,1,1,2,2,3,3],"keys":[0,1,0,1,0,1,0,1])");
  expect(op("all_reduce", {count_up(0, 8)}, kGlobal), R"("flattened_ids")",
         R"("split":null,"colors":[0,0,0,0,0,0,0,0],"keys":[0,1,2,3,4,5,6,7])");
  expect(op("collective_broadcast", {{3, -1, 1}}, channel(0)), R"("cross_replica")",
         R"("colors":[-1,-1,0,1,-1,-1,0,1],"keys":[-1,-1,1,1,-1,-1,0,0])");
  expect(op("collective_permute", {{0, 3}, {3, 1}}, channel(0)), R"("cross_replica")",
         R"("send_to":[6,7,-1,-1,-1,-1,2,3],"receive_from":[-1,-1,6,7,-1,-1,0,1])");
}

TEST(HloLowering, EqualSplitsAreMadeOnce) {
  const std::string pairs = op("all_reduce", {{0, 1}, {2, 3}}, kGlobal) +
                            op("collective_broadcast", {{2, 3}, {0, 1}}, channel(0));
  EXPECT_THAT(lower(pairs, {}, Format::kText), HasSubstr("2 collectives, 1 split\n"));
  EXPECT_THAT(lower(op("all_reduce", {{0, 1}}, kGlobal), {}, Format::kText), HasSubstr("0 splits"));
  EXPECT_THAT(lower(op("all_reduce", {{1, 0}}, kGlobal), {}, Format::kText),
              HasSubstr("1 split\n"));
}

TEST(HloLowering, TheTextShowsCallsAndRearrangements) {
  EXPECT_EQ(
      lower(op("reduce_scatter", {{1, 0}}, "scatter_dimension = 1", "4x2"), {2, 1}, Format::kText),
      "2 replicas x 1 partition: 2 ranks, 1 collective, 1 split\n\n"
      "line 2: reduce_scatter, cross_replica, on split 0\n"
      "  color by rank  0 0\n"
      "  key by rank    1 0\n"
      "  tensor<4x4xf32> -> tensor<4x2xf32>\n"
      "    move the blocks of dimension 1 to the front\n"
      "    reduce_scatter(count=8, min)\n");
}

TEST(HloLowering, TheSmallestValidGridIsInferred) {
  const auto expect = [](const std::string& ops, GridChoice given, const char* grid) {
    EXPECT_THAT(lower(ops, given), HasSubstr(std::string("the smallest that is valid: ") + grid));
  };
  const std::string flat = op("all_reduce", {count_up(0, 6)}, kGlobal);
  expect(flat, {}, "6 replicas x 1 partition");
  expect(flat, {{}, 2}, "3 replicas x 2 partitions");
  expect(flat + "stablehlo.partition_id : tensor<ui32>\n", {}, "1 replica x 6 partitions");
  expect(flat + op("collective_permute", {{0, 1}}, channel(1)), {}, "3 replicas x 2 partitions");
  expect(op("all_gather", {{0, 1}}, channel(1) + ", all_gather_dim = 0", "24x4"), {},
         "2 replicas x 3 partitions");
}

TEST(HloLowering, UnrelatedFunctionsMayHaveGridsOfTheirOwn) {
  const std::string hexadecimal = replace_all(kGlobal, "= 1", "= 0x7FFFFFFFFFFFFFFF");
  const std::string text =
      function(op("all_reduce", {{0, 1}, {-1, -1}}, hexadecimal)) +
      "\nfunc.func private @declared(tensor<f32>) -> tensor<f32>\n" +
      replace_all(function(op("all_reduce", {{0, 1, 2}}, kGlobal)), "@f", "@g");
  EXPECT_THAT(report_lowering("in", text, {}, Format::kText),
              testing::AllOf(HasSubstr("2 ranks"), HasSubstr("3 ranks")));
}

TEST(HloLowering, BadGroupsAreErrors) {
  const auto expect = [](const std::string& ops, GridChoice given, const char* message) {
    EXPECT_THAT(failure_of([&] { (void)lower(ops, given); }), HasSubstr(message));
  };
  expect(op("all_reduce", {{0, 1}, {1, 2}}, channel(0)), {}, "the id 1 twice");
  expect(op("all_reduce", {{0, 2}}, channel(0)), {}, "no group for replica 1");
  expect(op("all_reduce", {{0, 1}}, channel(0)), {4, 1}, "no group for replica 2");
  expect(op("all_reduce", {{0, 4}}, kGlobal), {2, 2}, "names rank 4");
  expect(op("all_reduce", {{0, -2}}, kGlobal), {}, "only -1 is padding");
  expect(op("all_reduce", {{0}}, "use_global_device_ids"), {}, "needs a channel handle");
  expect(op("collective_permute", {{0, 1}, {2, 1}}, channel(0)), {}, "1 is a target twice");
  expect(op("all_gather", {{0, 1}, {2, -1}}, "all_gather_dim = 0", "8x4"), {}, "a group of size 1");
  expect(op("all_gather", {{0, 1}}, "all_gather_dim = 2", "8x4"), {}, "has no dimension 2");
  expect(op("all_reduce", {{0}}, channel(0)), {1000, 1000}, "from 1 to 1024 ranks");
}

}  // namespace
}  // namespace rf::hlo
