// Reads dense<...>: one value for all, nested lists, or a string of hexadecimal bytes.
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "syntax/attribute.hpp"

namespace rf::hlo {
namespace {

constexpr uint8_t kNoDigit = 0xFF;
constexpr auto kHexDigits = [] {
  std::array<uint8_t, 256> digits{};
  digits.fill(kNoDigit);
  for (uint8_t value = 0; value < 16; ++value) {
    digits["0123456789abcdef"[value]] = digits["0123456789ABCDEF"[value]] = value;
  }
  return digits;
}();

uint64_t all_bits(const ElementInfo& type) { return ~uint64_t{0} >> (64 - type.bits); }

// Decimal or hexadecimal. A signed type also takes the unsigned spelling of its bits.
uint64_t read_bits(Scanner& in, const ElementInfo& type) {
  const size_t start = in.at();
  const bool is_negative = in.eat('-');
  const int base = in.eat("0x") ? 16 : 10;
  const std::string_view text = in.rest();
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  const auto length = static_cast<size_t>(end - text.data());
  if (length == 0 || text.substr(length).starts_with('.')) {
    in.fail(start, "expected an integer, for {}", type.name);
  }
  const uint64_t most = !is_negative                 ? all_bits(type)
                        : type.kind == Kind::kSigned ? all_bits(type) / 2 + 1
                                                     : 0;
  if (error != std::errc() || value > most) in.fail(start, "this does not fit in {}", type.name);
  in.advance(length);
  return (is_negative ? 0 - value : value) & all_bits(type);
}

class LiteralReader {
 public:
  LiteralReader(const Scanner& in, const Tensor& result)
      : in_(in),
        type_(result.type),
        part_(info(part_of(type_.element))),
        part_bytes_(bytes_of(part_of(type_.element))),
        is_complex_(kind_of(type_.element) == Kind::kComplex),
        next_(result.data) {}

  void read_all() {
    read_dimension(0);
    in_.expect('>');
  }

 private:
  void read_dimension(int64_t dim) {
    if (dim == type_.rank()) return read_element();
    const size_t start = in_.at();
    const int64_t size = type_.shape[dim];
    int64_t count = 0;
    in_.expect('[');
    in_.list_until(']', [&] {
      if (count++ == size) {
        in_.fail(in_.at(), "dimension {} of {} has only {} elements", dim, describe(type_), size);
      }
      read_dimension(dim + 1);
    });
    if (count != size) {
      in_.fail(start, "this list has {} elements, but dimension {} of {} has {}", count, dim,
               describe(type_), size);
    }
  }

  void read_element() {
    if (!is_complex_) return store(read_part());
    in_.expect('(');
    store(read_part());
    in_.expect(',');
    store(read_part());
    in_.expect(')');
  }

  uint64_t read_part() {
    if (part_.kind == Kind::kBool && in_.eat("true")) return 1;
    if (part_.kind == Kind::kBool && in_.eat("false")) return 0;
    if (part_.kind != Kind::kFloat || in_.rest().starts_with("0x")) return read_bits(in_, part_);
    const double value = read_real(in_);
    if (part_.bits == 64) return std::bit_cast<uint64_t>(value);
    if (part_.bits == 32) return std::bit_cast<uint32_t>(static_cast<float>(value));
    return encode_narrow(part_, value);
  }

  void store(uint64_t bits) {
    std::memcpy(next_, &bits, part_bytes_);
    next_ += part_bytes_;
  }

  Scanner in_;
  const Type& type_;
  const ElementInfo& part_;
  size_t part_bytes_;
  bool is_complex_;
  std::byte* next_;
};

// Booleans may be packed, eight to a byte.
Tensor unpack_booleans(const Tensor& bytes, const Type& type) {
  const Tensor result = Tensor::allocate(type);
  const int64_t count = type.count();
  const bool is_packed = bytes.type.count() != count;
  const auto* from = bytes.as<uint8_t>();
  for (int64_t at = 0; at < count; ++at) {
    result.as<bool>()[at] = (is_packed ? (from[at / 8] >> (at % 8)) & 1 : from[at]) != 0;
  }
  return result;
}

Tensor read_hexadecimal(Scanner in, const Type& type) {
  const size_t start = in.at();
  const std::string_view text = in.string();
  in.expect('>');
  if (!text.starts_with("0x") || text.size() % 2 != 0) {
    in.fail(start, "expected \"0x\" and pairs of hexadecimal digits");
  }
  const int64_t size = std::ssize(text) / 2 - 1;
  const bool is_bool = type.element == Element::kBool;
  const bool is_whole = size == type.bytes() || (is_bool && size == (type.count() + 7) / 8);
  if (!is_whole && size != bytes_of(type.element)) {
    in.fail(start, "this holds {} bytes, but {} has {}", size, describe(type), type.bytes());
  }
  Tensor bytes = Tensor::allocate({Element::kU8, {size}});
  auto* const out = bytes.as<uint8_t>();
  for (int64_t at = 0; at < size; ++at) {
    const uint8_t high = kHexDigits[static_cast<uint8_t>(text[2 * at + 2])];
    const uint8_t low = kHexDigits[static_cast<uint8_t>(text[2 * at + 3])];
    if ((high | low) == kNoDigit) in.fail(start + 2 * at + 3, "expected two hexadecimal digits");
    out[at] = high << 4 | low;
  }
  const Type stored = is_whole ? type : Type{type.element, {}};
  if (is_bool) bytes = unpack_booleans(bytes, stored);
  bytes.type.element = type.element;
  return is_whole ? bytes.view(type.shape, dense_strides(type.shape)) : bytes.repeated(type.shape);
}

}  // namespace

double read_real(Scanner& in) {
  const std::string_view text = in.rest();
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument) in.fail_to_find("a number");
  const std::string_view number = text.substr(0, end - text.data());
  if (error != std::errc()) {
    const bool is_tiny = number.find('-', 1) != std::string_view::npos ||
                         (number.find_first_of("eE") == std::string_view::npos &&
                          number.find_first_of("123456789") > number.find('.'));
    value = std::copysign(is_tiny ? 0 : HUGE_VAL, number[0] == '-' ? -1 : 1);
  }
  in.advance(number.size());
  return value;
}

Tensor read_literal(Scanner& in) {
  const size_t start = in.at();
  if (const std::string_view word = in.peek_word(); word == "dense_resource" || word == "sparse") {
    const std::string message = fmt::format("{}<...> is not supported, only dense<...>", word);
    in.section().source->fail(start, Failure(Status::kUnsupported, message));
  }
  in.expect_word("dense");
  Scanner body = in;
  body.expect('<');
  in.skip_group();
  const size_t length = in.at() - start;
  in.expect(':');
  const size_t type_at = in.at();
  const std::optional<Type> type = read_type(in);
  if (!type) refuse_type(in.section(), type_at);

  if (body.peek() == '>' && type->count() == 0) return Tensor::allocate(*type);
  if (body.peek() == '"') return read_hexadecimal(body, *type);
  const bool is_list = body.peek() == '[';
  // Before its memory is asked for.
  if (is_list && std::cmp_greater(type->count(), length)) {
    in.fail(body.at(), "this list has fewer than the {} elements of {}", type->count(),
            describe(*type));
  }
  const Tensor result = Tensor::allocate(is_list ? *type : Type{type->element, {}});
  LiteralReader(body, result).read_all();
  return is_list ? result : result.repeated(type->shape);
}

}  // namespace rf::hlo
