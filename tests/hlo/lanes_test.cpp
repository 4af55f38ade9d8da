// The vectorised kernels, against plain definitions.
#include <bit>
#include <cmath>

#include "hlo/support.hpp"
#include "lanes/sweep.hpp"

namespace rf::hlo {
namespace {

// Floats of every exponent, among them the ties of narrower types and their neighbours.
Tensor sample_floats() {
  constexpr std::array<uint32_t, 6> kLowBits = {0, 1, 0x1000, 0x7FFF, 0x8000, 0xB001};
  const Tensor floats = Tensor::allocate({Element::kF32, {1 << 16, std::ssize(kLowBits)}});
  auto* next = floats.as<uint32_t>();
  for (uint32_t high = 0; high < 1 << 16; ++high) {
    for (const uint32_t low : kLowBits) *next++ = high << 16 | low;
  }
  return floats;
}

TEST(HloLanes, HalvesAreConvertedAsTheirFormatsSay) {
  const Tensor floats = sample_floats();
  for (const Element element : {Element::kF16, Element::kBf16}) {
    const ElementInfo& format = info(element);
    const Tensor narrow = converted(floats, element);
    const Tensor wide = converted(narrow, Element::kF32);
    for (int64_t at = 0, end = floats.type.count(); at < end; ++at) {
      const float value = floats.as<float>()[at];
      const uint16_t bits = narrow.as<uint16_t>()[at];
      const float back = wide.as<float>()[at];
      if (std::isnan(value)
              ? !std::isnan(back)
              : bits != encode_narrow(format, value) || back != decode_narrow(format, bits)) {
        FAIL() << format.name << " of " << value << " is " << bits << ", and then " << back;
      }
    }
  }
}

TEST(HloLanes, FunctionsOfF32AreWithinOneUlp) {
  const Tensor floats = sample_floats().sliced(1, 0, 2, 5).copied();
  for (const auto& [name, exact] : std::vector<std::pair<const char*, double (*)(double)>>{
           {"stablehlo.exponential", [](double x) { return std::exp(x); }},
           {"stablehlo.exponential_minus_one", [](double x) { return std::expm1(x); }},
           {"stablehlo.log", [](double x) { return std::log(x); }},
           {"stablehlo.logistic", [](double x) { return 1 / (1 + std::exp(-x)); }},
           {"stablehlo.tanh", [](double x) { return std::tanh(x); }},
           {"chlo.erf", [](double x) { return std::erf(x); }},
           {"chlo.erfc", [](double x) { return std::erfc(x); }},
       }) {
    Formula formula;
    formula.outputs = {*formula.apply(*find_operation(name), {formula.input(Element::kF32)})};
    const Tensor results = evaluate(formula, {floats});
    for (int64_t at = 0, end = floats.type.count(); at < end; ++at) {
      const float found = results.as<float>()[at];
      const auto wanted = static_cast<float>(exact(floats.as<float>()[at]));
      const int64_t ulps =
          int64_t{std::bit_cast<uint32_t>(found)} - std::bit_cast<uint32_t>(wanted);
      if (std::isnan(wanted) ? !std::isnan(found) : std::abs(ulps) > (std::isinf(wanted) ? 0 : 1)) {
        FAIL() << name << "(" << floats.as<float>()[at] << ") is " << found << ", not " << wanted;
      }
    }
  }
}

}  // namespace
}  // namespace rf::hlo
