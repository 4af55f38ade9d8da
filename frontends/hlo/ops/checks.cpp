// The ops of StableHLO's test files, with the tolerances of its reference interpreter.
#include <cmath>
#include <cstring>

#include "lanes/sweep.hpp"
#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

// The real numbers of a tensor. A complex element is two.
class Numbers {
 public:
  explicit Numbers(const Tensor& tensor) : bits_(tensor.dense()) {
    const Element element = part_of(tensor.element());
    bits_.type = {element, {tensor.type.bytes() / bytes_of(element)}};
    bits_.strides = {1};
    values_ = converted(bits_, is_float() ? Element::kF64 : Element::kI64);
  }

  [[nodiscard]] bool is_float() const { return kind_of(bits_.element()) == Kind::kFloat; }
  [[nodiscard]] int64_t count() const { return bits_.shape()[0]; }
  [[nodiscard]] int64_t integer(int64_t at) const { return values_.as<int64_t>()[at]; }
  [[nodiscard]] double real(int64_t at) const { return values_.as<double>()[at]; }

  // Neighbouring floats differ by 1.
  [[nodiscard]] uint64_t ordinal(int64_t at) const {
    uint64_t bits = 0;
    std::memcpy(&bits, bits_.data + at * bits_.width(), bits_.width());
    const uint64_t sign = uint64_t{1} << (info(bits_.element()).bits - 1);
    return std::signbit(real(at)) ? sign - bits % sign : sign + bits;
  }

  [[nodiscard]] std::string text(int64_t at) const {
    if (is_float() && bits_.width() <= 4) return fmt::to_string(static_cast<float>(real(at)));
    if (is_float()) return fmt::to_string(real(at));
    if (bits_.element() != Element::kU64) return fmt::to_string(integer(at));
    return fmt::to_string(static_cast<uint64_t>(integer(at)));
  }

 private:
  Tensor bits_;
  Tensor values_;
};

struct Tolerance {
  // Throws unless they agree.
  void check(const Tensor& actual, const Tensor& expected) const;

  double absolute = 0;
  uint64_t most_ulps = 0;
  uint64_t least_ulps = 0;
};

void Tolerance::check(const Tensor& actual, const Tensor& expected) const {
  const Numbers got(actual);
  const Numbers wanted(expected);
  uint64_t worst_ulps = 0;
  const auto agrees = [&](int64_t at) {
    if (!got.is_float()) return got.integer(at) == wanted.integer(at);
    const double one = got.real(at);
    const double two = wanted.real(at);
    if (one == two || (std::isnan(one) && std::isnan(two))) return true;
    if (!std::isfinite(one) || !std::isfinite(two)) return false;
    const auto [low, high] = std::minmax({got.ordinal(at), wanted.ordinal(at)});
    worst_ulps = std::max(worst_ulps, high - low);
    return high - low <= most_ulps || std::abs(one - two) <= absolute;
  };
  for (int64_t at = 0; at < got.count(); ++at) {
    if (agrees(at)) continue;
    Dims position = actual.shape();
    int64_t rest = at / (got.count() / actual.type.count());
    for (size_t dim = position.size(); dim-- > 0; rest /= actual.shape()[dim]) {
      position[dim] = rest % actual.shape()[dim];
    }
    refuse("the check fails: element {} has {}, and not {}", describe(position), got.text(at),
           wanted.text(at));
  }
  if (worst_ulps < least_ulps) {
    refuse("the check fails: the difference is {} ULP, and not at least {}", worst_ulps,
           least_ulps);
  }
}

void build_check(Site& site) {
  const bool is_call = !site.op.call_target().empty();
  const std::string_view name = is_call ? site.op.call_target() : site.op.name;
  std::optional<Tensor> literal;
  if (name.ends_with("_const")) literal = site.builder.literal(site.op.attribute("value"));
  site.expect_counts(literal ? 1 : 2, name == "check.eq" ? 1 : 0);
  site.expect_type("the expected value", literal ? literal->type : site.operands[1],
                   site.operands[0]);

  Tolerance tolerance;
  if (name.starts_with("check.expect_almost_eq") || name == "check.eq") {
    const std::optional<Attribute> given = site.op.find("tolerance");
    tolerance.absolute = given ? given->real() : name == "check.eq" || !is_call ? 1e-4 : 1e-3;
  } else if (name == "check.expect_close") {
    const auto read = [&](std::string_view key, int64_t fallback) {
      const std::optional<Attribute> given = site.op.find(key);
      return given ? std::max<int64_t>(given->integer(), 0) : fallback;
    };
    tolerance.most_ulps = read("max_ulp_difference", is_call ? 3 : 1);
    tolerance.least_ulps = read("min_ulp_difference", 0);
  }
  const Types results(site.declared.size(), {Element::kBool, {}});
  site.mark_effect();
  site.emit(results, [=](Rank& rank, Tensors& in) {
    tolerance.check(in[0], literal ? *literal : in[1]);
    ++rank.checks_passed;
    return Tensors(results.size(), Tensor::scalar(Element::kBool, true));
  });
}

BuildOp find_op_within_run(const Op& op) {
  return op.name == "interpreter.run_parallel" ? nullptr : find_op(op);
}

// Its operands and results are those of all ranks, end to end.
void build_run_parallel(Site& site) {
  const Module& module = site.builder.module;
  const ParallelRun run(module, site.op);
  const auto lowering = std::make_shared<Lowering>(module, run.functions, run.grid);
  std::map<const Function*, std::shared_ptr<Block>> blocks;
  Types taken;
  Types given;
  Dims first_inputs = {0};
  for (const Function* function : run.functions) {
    if (!blocks.contains(function)) {
      blocks[function] =
          std::make_shared<Block>(Builder(module, *lowering, find_op_within_run).build(*function));
    }
    for (const Name name : function->body().arguments) taken.push_back(module.type_of(name));
    for (const Name name : function->body().ops.back().operands)
      given.push_back(module.type_of(name));
    first_inputs.push_back(std::ssize(taken));
  }
  site.require(taken == site.operands, "gives {} to programs that take {}", describe(site.operands),
               describe(taken));
  site.mark_effect();
  site.emit(given, [=](Rank& caller, Tensors& in) {
    std::vector<Tensors> results(run.functions.size());
    Dims checks(results.size());
    run_on_threads(*lowering, [&](Rank& rank) {
      const int own = rank.number();
      results[own] =
          blocks.at(run.functions[own])
              ->run(rank, {in.begin() + first_inputs[own], in.begin() + first_inputs[own + 1]});
      checks[own] = rank.checks_passed;
    });
    Tensors all;
    for (const Tensors& own : results) all.insert(all.end(), own.begin(), own.end());
    for (const int64_t passed : checks) caller.checks_passed += passed;
    return all;
  });
}

}  // namespace

OpList check_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({
      {"@check.eq", build_check},
      {"@check.expect_almost_eq", build_check},
      {"@check.expect_close", build_check},
      {"@check.expect_eq", build_check},
      {"check.expect_almost_eq", build_check},
      {"check.expect_almost_eq_const", build_check},
      {"check.expect_close", build_check},
      {"check.expect_eq", build_check},
      {"check.expect_eq_const", build_check},
      {"interpreter.run_parallel", build_run_parallel},
  });
  return kOps;
}

}  // namespace rf::hlo
