#include "tensor/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "bench/parse.hpp"
#include "ops/lowering.hpp"

namespace rf::tensor_tool {
namespace {

using ops::Op;
using ops::Shape;

constexpr std::array kDistributionNames = {"uniform", "zipf", "equal", "sorted"};
constexpr std::array kMemoryNames = {"host", "cuda"};

// The library's messages start with the argument at fault. The first match counts.
struct Blame {
  std::string_view argument;
  std::string_view flag;
};
constexpr auto kBlames = std::to_array<Blame>({
    {"x.dtype", "--datatype"},
    {"x.strides", "--x-strides"},
    {"table.strides", "--x-strides"},
    {"x.", "--x"},
    {"table.", "--x"},
    {"indices.dtype", "--index-dtype"},
    {"indices.strides", "--indices-strides"},
    {"indices.", "--indices"},
    {"updates.strides", "--updates-strides"},
    {"src.strides", "--updates-strides"},
    {"out.strides", "--out-strides"},
    {"axis", "--axis"},
    {"batch_dims", "--batch-dims"},
    {"reduction", "--reduction"},
    {"options.out_of_range", "--out-of-range"},
    {"options.variant", "--variant"},
    {"window.is_global", "--global"},
    {"window.strides", "--strides"},
    {"window.dilations", "--dilations"},
    {"window.padding", "--padding"},
    {"window.pad_", "--pads"},
    {"window", "--window"},
});

template <typename Number>
bool parse(std::string_view word, Number& number) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return error == std::errc() && end == word.data() + word.size();
}

template <typename Number>
Number read_number(const Flags& flags, std::string_view flag, Number fallback, Number least,
                   Number most) {
  Number number = fallback;
  if (flags.has(flag) && !(parse(flags.get(flag), number) && number >= least && number <= most)) {
    throw_invalid("{} is '{}'; it must be {} to {}", flag, flags.get(flag), least, most);
  }
  return number;
}

// The first name is the default.
int read_choice(const Flags& flags, std::string_view flag, std::span<const char* const> names) {
  const auto name = std::ranges::find(names, flags.get(flag, names.front()));
  if (name == names.end()) {
    throw_invalid("{} is '{}'; choose from {}", flag, flags.get(flag), fmt::join(names, ", "));
  }
  return static_cast<int>(name - names.begin());
}

rf_dtype read_dtype(const Flags& flags, std::string_view flag, std::string_view fallback) {
  try {
    return bench::parse_dtype(flags.get(flag, fallback));
  } catch (const Error& error) {
    throw_invalid("{}: {}", flag, error.what());
  }
}

Shape read_list(const Flags& flags, std::string_view flag, size_t longest = RF_MAX_DIMS) {
  Shape list;
  if (flags.get(flag) == "scalar") return list;
  for (const std::string_view word : split(flags.get(flag), "x,")) {
    int64_t number = 0;
    if (!parse(word, number) || list.size() == longest) {
      throw_invalid("{} is '{}'; write up to {} whole numbers, such as 8x3 or 8,3", flag,
                    flags.get(flag), longest);
    }
    list.push_back(number);
  }
  return list;
}

// Empty if the flag is absent.
Shape read_list_of(const Flags& flags, std::string_view flag, size_t length) {
  const Shape list = read_list(flags, flag);
  if (flags.has(flag) && list.size() != length) {
    throw_invalid("{} is '{}'; it needs one number for each of {} dimensions", flag,
                  flags.get(flag), length);
  }
  return list;
}

rf_pool_window read_window(const Flags& flags) {
  if (flags.has("--window") == flags.has("--global")) {
    throw_invalid("max_pool needs either --window or --global");
  }
  const Shape sizes = read_list(flags, "--window", RF_MAX_POOL_DIMS);
  rf_pool_window window{};
  window.struct_size = sizeof window;
  window.ndim = read_number(flags, "--global", static_cast<int>(sizes.size()), 1, RF_MAX_POOL_DIMS);
  window.is_global = flags.has("--global") ? 1 : 0;
  window.ceil_mode = flags.has("--ceil-mode") ? 1 : 0;
  window.channels_last = flags.has("--channels-last") ? 1 : 0;
  window.padding = read_choice(flags, "--padding", ops::kPaddingNames);
  const auto read = [&](std::string_view flag, int64_t* values) {
    std::ranges::copy(read_list_of(flags, flag, window.ndim), values);
  };
  read("--window", window.size);
  read("--strides", window.strides);
  read("--dilations", window.dilations);
  read("--pads", window.pad_before);
  read(flags.has("--pads-after") ? "--pads-after" : "--pads", window.pad_after);
  return window;
}

Shape out_shape(const ops::Call& call) {
  if (call.op == Op::kMaxPool) return ops::pool_shape(call);
  return call.op == Op::kGather ? ops::gather_shape(call) : call[ops::kIndices].shape;
}

Shape updates_shape(const ops::Call& call) {
  if (call.op != Op::kScatterRows) return call[ops::kIndices].shape;
  Shape shape = call[ops::kOut].shape;
  if (!shape.empty()) shape[0] = call[ops::kIndices].count;
  return shape;
}

void read_tensors(const Flags& flags, bool in_place, ops::Call& call) {
  const auto add = [&](ops::Operand operand, rf_dtype dtype, const Shape& shape,
                       std::string_view strides_flag) {
    const Shape strides = read_list_of(flags, strides_flag, shape.size());
    call.tensors[operand] =
        ops::read_layout({nullptr, dtype, static_cast<int32_t>(shape.size()), shape.begin(),
                          strides.empty() ? nullptr : strides.begin()},
                         ops::operand_name(call.op, operand));
  };
  const rf_dtype dtype = read_dtype(flags, "--datatype", "f32");
  const Shape x = read_list(flags, "--x");
  const bool has_table = call.op == Op::kScatterRows || call.op == Op::kScatterFlat;
  add(has_table ? ops::kOut : ops::kX, dtype, x, "--x-strides");
  if (call.op != Op::kMaxPool) {
    if (!flags.has("--indices")) throw_invalid("--indices is required");
    add(ops::kIndices, read_dtype(flags, "--index-dtype", "i64"), read_list(flags, "--indices"),
        "--indices-strides");
  }
  if (call.op == Op::kScatterElements) {
    add(ops::kOut, dtype, x, in_place ? "--x-strides" : "--out-strides");
  }
  if (call.tensors[ops::kOut]) {
    add(ops::kUpdates, dtype, updates_shape(call), "--updates-strides");
  } else {
    add(ops::kOut, dtype, out_shape(call), "--out-strides");
  }
  if (flags.has("--argmax")) add(ops::kArgmax, RF_I64, out_shape(call), "--out-strides");
}

ops::Call read_call(const Flags& flags, bool in_place) {
  ops::Call call;
  call.op = *flags.op;
  call.axis = read_number(flags, "--axis", 0, -RF_MAX_DIMS, RF_MAX_DIMS - 1);
  call.batch_dims = read_number(flags, "--batch-dims", 0, -RF_MAX_DIMS, RF_MAX_DIMS - 1);
  call.reduction = read_choice(flags, "--reduction", ops::kReductionNames);
  call.out_of_range = read_choice(flags, "--out-of-range", ops::kOutOfRangeNames);
  call.negative_indices = flags.has("--negative-indices");
  call.relaxed = flags.has("--relaxed");
  call.is_on_device = asks_for_device(flags);
  if (call.op == Op::kMaxPool) call.window = read_window(flags);
  read_tensors(flags, in_place, call);
  return call;
}

std::vector<ops::Plan> make_plans(const ops::Call& call, const ops::Machine& machine,
                                  std::string_view variants) {
  std::vector<ops::Plan> plans;
  if (variants.empty()) {
    plans.emplace_back(call, machine);
  } else if (variants == "all") {
    for (const ops::VariantInfo* variant : ops::variants_serving(call, machine)) {
      plans.emplace_back(call, machine, variant->name);
    }
  } else {
    for (const std::string_view name : split(variants, ","))
      plans.emplace_back(call, machine, name);
  }
  return plans;
}

}  // namespace

bool asks_for_device(const Flags& flags) {
  return read_choice(flags, "--memory", kMemoryNames) == RF_MEMORY_CUDA;
}

Request read_request(const Flags& flags) {
  constexpr double kDefaultSeconds = 0.2;
  constexpr double kMostSeconds = 3600;
  Request request;
  request.in_place = flags.op == Op::kScatterElements && !flags.has("--out-of-place") &&
                     !flags.has("--out-strides");
  request.distribution =
      static_cast<Distribution>(read_choice(flags, "--distribution", kDistributionNames));
  request.alignment = read_number<size_t>(flags, "--align", 1, 1, kPageBytes);
  request.seconds = read_number(flags, "--time", kDefaultSeconds, 0.0, kMostSeconds);
  request.machine.threads = read_number(flags, "--threads", 0, 1, kMaxThreads);
  if (request.machine.threads == 0) request.machine.threads = read_thread_setting();
  request.forced = flags.has("--variant");
  try {
    request.call = read_call(flags, request.in_place);
    request.plans = make_plans(request.call, request.machine, flags.get("--variant"));
  } catch (const Error& error) {
    for (const Blame& blame : kBlames) {
      if (!std::string_view(error.what()).starts_with(blame.argument)) continue;
      throw Error(error.status(), fmt::format("{}: {}", blame.flag, error.what()));
    }
    throw;
  }
  return request;
}

}  // namespace rf::tensor_tool
