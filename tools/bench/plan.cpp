#include "bench/plan.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/settings.hpp"
#include "bench/parse.hpp"

namespace rf::bench {
namespace {

constexpr size_t kMostSizes = 10000;

template <typename Parse>
auto parse_flag(std::string_view flag, std::string_view word, Parse parse) {
  try {
    return parse(word);
  } catch (const Error& error) {
    throw_invalid("{}: {}", flag, error.what());
  }
}

std::vector<size_t> plan_range(const Selection& selection) {
  const size_t first = parse_flag("-b", selection.min_bytes, parse_size);
  const size_t last = parse_flag("-e", selection.max_bytes, parse_size);
  if (first > last) throw_invalid("-b {} exceeds -e {}", selection.min_bytes, selection.max_bytes);
  const size_t step =
      selection.step_bytes ? parse_flag("-i", *selection.step_bytes, parse_size) : 0;
  if (selection.step_bytes && step == 0) throw_invalid("-i must be at least 1");
  if (selection.step_factor < 2) throw_invalid("-f must be at least 2");

  std::vector<size_t> sizes;
  for (size_t size = first; size < last;) {
    if (sizes.size() == kMostSizes) throw_invalid("-i gives more than {} sizes", kMostSizes);
    sizes.push_back(size);
    if (step != 0) {
      size += step;
    } else if (__builtin_mul_overflow(size, selection.step_factor, &size)) {
      break;
    }
    size = std::max<size_t>(size, 1);
  }
  sizes.push_back(last);
  return sizes;
}

std::vector<size_t> plan_sizes(const Selection& selection) {
  if (selection.sizes.empty()) return plan_range(selection);
  std::vector<size_t> sizes;
  sizes.reserve(selection.sizes.size());
  for (const std::string& word : selection.sizes) {
    sizes.push_back(parse_flag("--sizes", word, parse_size));
  }
  return sizes;
}

// Overcommitted memory would let malloc succeed, and the kernel would then kill some process.
void check_memory(size_t size, size_t buffers) {
  const size_t memory = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  if (size > memory / buffers) {
    throw_invalid("a size of {} bytes is too large: {} such buffers exceed this host's {} MiB",
                  size, buffers, memory >> 20);
  }
}

std::optional<int> plan_root(const std::string& word, int ranks) {
  if (word == "all") return std::nullopt;
  const int64_t root = parse_integer(word).value_or(-1);
  if (root < 0 || root >= ranks) {
    throw_invalid("-r: '{}' is neither a rank from 0 to {} nor 'all'", word, ranks - 1);
  }
  return static_cast<int>(root);
}

// Types and ops are both numbered from 1.
std::vector<int32_t> plan_names(std::string_view flag, const std::vector<std::string>& words,
                                size_t known, int32_t (*parse)(std::string_view)) {
  std::vector<int32_t> values;
  for (const std::string& word : words) {
    if (word == "all") {
      for (size_t value = 1; value <= known; ++value) values.push_back(static_cast<int32_t>(value));
    } else {
      values.push_back(parse_flag(flag, word, parse));
    }
  }
  return values;
}

// Sizes that round to the same count are measured once.
void add_sizes(Case subject, const std::vector<size_t>& sizes, int ranks,
               std::vector<Case>& cases) {
  std::optional<size_t> previous;
  for (const size_t size : sizes) {
    subject.count = count_for_size(subject.collective, subject.dtype, size, ranks);
    if (subject.count != previous) cases.push_back(subject);
    previous = subject.count;
  }
}

}  // namespace

std::vector<Case> plan_cases(const Selection& selection, int ranks) {
  const Collective collective = parse_collective(selection.collective);
  const std::vector<size_t> sizes = plan_sizes(selection);
  const auto dtypes = plan_names("-d", selection.dtypes, kDtypes.size(), parse_dtype);
  auto ops = plan_names("-o", selection.ops, kOps.size(), parse_op);
  const std::optional<int> root = plan_root(selection.root, ranks);

  Case subject{.collective = collective,
               .shared = selection.shared,
               .mode = selection.mode,
               .window = selection.window};
  if (collective == Collective::kBarrier) return {subject};
  subject.root = root;
  if (collective == Collective::kSendRecv && ranks < 2) {
    throw_invalid("send_recv needs at least 2 ranks; add -n 2");
  }
  check_memory(std::ranges::max(sizes), size_t{2} * ranks * selection.window);

  const bool reduces = describe(collective).reduces;
  if (!reduces) ops = {RF_SUM};
  std::vector<Case> cases;
  for (const rf_dtype dtype : dtypes) {
    for (const rf_op op : ops) {
      if (reduces && !has_builtin_op(find_dtype(dtype)->type_class, op)) continue;
      subject.dtype = dtype;
      subject.op = op;
      add_sizes(subject, sizes, ranks, cases);
    }
  }
  if (cases.empty()) {
    throw_invalid("-o {} is not defined on -d {}", selection.ops.at(0), selection.dtypes.at(0));
  }
  return cases;
}

}  // namespace rf::bench
