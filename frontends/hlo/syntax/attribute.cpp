#include "syntax/attribute.hpp"

#include <cstring>

#include "data/limits.hpp"

namespace rf::hlo {
namespace {

// Enough for groups of all ranks that are padded to a square.
constexpr int64_t kMostListedIntegers = int64_t{kMostRanks} * kMostRanks;

std::optional<Element> read_element(Scanner& in) {
  if (in.peek_word().empty()) return std::nullopt;
  if (!in.eat_word("complex")) return find_element(in.word());
  in.expect('<');
  const std::string name = fmt::format("complex<{}>", in.word());
  in.expect('>');
  return find_element(name);
}

}  // namespace

std::optional<Type> read_type(Scanner& in) {
  const size_t start = in.at();
  Scanner text = in;
  text.follow_aliases();
  if (text.peek_word().empty() && text.peek() != '!') text.fail_to_find("a type");
  in.skip_term();
  if (!text.eat_word("tensor")) return std::nullopt;
  text.expect('<');
  Type type;
  while (text.peek() >= '0' && text.peek() <= '9') {
    if (type.shape.size() == kMostDims) {
      in.fail(start, "this tensor has more dimensions than the limit of {}", kMostDims);
    }
    type.shape.push_back(text.decimal());
    text.expect('x');
  }
  const std::optional<Element> element = read_element(text);
  if (!element || !text.eat('>')) return std::nullopt;
  type.element = *element;
  if (type.is_too_large()) {
    in.fail(start, "this tensor is larger than the limit of {} GiB", kMostTensorBytes >> 30);
  }
  return type;
}

void refuse_type(const Section& section, size_t at) {
  Scanner in(section, at);
  const std::string_view text = in.rest();
  in.skip_term();
  std::string_view type = text.substr(0, std::min<size_t>(in.at() - at, 80));
  type = type.substr(0, type.find_first_of("\r\n"));
  type = type.substr(0, type.find_last_not_of(" \t") + 1);
  section.source->fail(
      at, Failure(Status::kUnsupported,
                  fmt::format("the type {} is not supported: values must be tensors of a static "
                              "shape, and of booleans, integers, floats or complex numbers",
                              type)));
}

Scanner Attribute::scanner() const {
  if (is_unit_) fail("this attribute needs a value");
  Scanner in(*section_, at_);
  in.follow_aliases();
  return in;
}

Scanner Attribute::inside() const {
  Scanner in = scanner();
  in.eat('#');
  if (!in.peek_word().empty()) in.word();
  in.expect('<');
  return in;
}

bool Attribute::boolean() const {
  if (is_unit_) return true;
  const std::string_view word = scanner().peek_word();
  if (word != "true" && word != "false" && word != "unit") fail("expected true or false");
  return word != "false";
}

double Attribute::real() const {
  Scanner in = scanner();
  return read_real(in);
}

std::string_view Attribute::name() const {
  Scanner in = scanner();
  return in.peek() == '@' ? in.symbol() : in.string();
}

std::string_view Attribute::choice() const {
  if (scanner().peek() != '#') return scanner().word_or_string();
  Scanner in = inside();
  const std::string_view first = in.word();
  return in.peek() == '>' ? first : in.word();
}

Dims Attribute::integers() const {
  Scanner in = scanner();
  if (in.peek() == '[') return in.integers('[', ']');
  if (in.eat_word("array")) {
    in.expect('<');
    in.word();
    return in.eat('>') ? Dims() : in.integers(':', '>');
  }
  if (in.peek_word() != "dense") in.fail_to_find("a list of integers");
  const Tensor literal = dense();
  const bool is_wide = literal.element() == Element::kI64;
  if (!is_wide && literal.element() != Element::kI32) fail("expected elements of type i64");
  if (literal.type.count() > kMostListedIntegers) fail("this list is too long");
  const Tensor all = literal.dense();
  Dims values(all.type.count());
  for (size_t at = 0; at < values.size(); ++at) {
    values[at] = is_wide ? all.as<int64_t>()[at] : all.as<int32_t>()[at];
    if (values[at] > kLargestInteger || values[at] < -kLargestInteger) {
      fail("{} is beyond the limit of 2^40", values[at]);
    }
  }
  return values;
}

Tensor Attribute::dense() const {
  Scanner in = scanner();
  return read_literal(in);
}

std::vector<Attribute> Attribute::items() const {
  Scanner in = scanner();
  std::vector<Attribute> all;
  in.expect('[');
  in.list_until(']', [&] {
    all.emplace_back(*section_, in.at());
    in.skip_value();
  });
  return all;
}

std::optional<Attribute> Attribute::find_field(std::string_view key) const {
  Scanner in = inside();
  while (in.peek() != '>') {
    if (in.eat_word(key) && in.eat('=')) return Attribute(*section_, in.at());
    in.skip_value();
    in.eat(',');
  }
  return std::nullopt;
}

Attribute Attribute::field(std::string_view key) const {
  const std::optional<Attribute> found = find_field(key);
  if (!found) fail("this attribute lacks {}", key);
  return *found;
}

Dims Attribute::integers_of(std::string_view key) const {
  const std::optional<Attribute> found = find_field(key);
  return found ? found->integers() : Dims();
}

}  // namespace rf::hlo
