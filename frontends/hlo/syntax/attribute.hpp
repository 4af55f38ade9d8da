// An attribute is only a place in the text, and is read when and as its user asks. So those that
// nobody needs cost nothing, whatever their dialect.
#pragma once

#include "data/tensor.hpp"
#include "syntax/scanner.hpp"

namespace rf::hlo {

class Attribute {
 public:
  // A unit attribute has no value, and at is then its name.
  Attribute(const Section& section, size_t at, bool is_unit = false)
      : section_(&section), at_(at), is_unit_(is_unit) {}

  [[nodiscard]] Scanner scanner() const;
  // Just inside the < of `#dialect.name<...>` or `<...>`.
  [[nodiscard]] Scanner inside() const;

  [[nodiscard]] bool boolean() const;
  [[nodiscard]] int64_t integer() const { return scanner().integer(); }
  [[nodiscard]] double real() const;
  // Of a string or a symbol.
  [[nodiscard]] std::string_view name() const;
  // GT, or the same in `#stablehlo<comparison_direction GT>`.
  [[nodiscard]] std::string_view choice() const;
  // Of a list, an array<...> or a dense<...> of any shape.
  [[nodiscard]] Dims integers() const;
  [[nodiscard]] Tensor dense() const;
  // Of a list in square brackets.
  [[nodiscard]] std::vector<Attribute> items() const;
  // Of `#dialect.name<key = value, ...>`.
  [[nodiscard]] std::optional<Attribute> find_field(std::string_view key) const;
  [[nodiscard]] Attribute field(std::string_view key) const;
  // Empty if the field is left out.
  [[nodiscard]] Dims integers_of(std::string_view key) const;

  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, const Args&... args) const {
    const std::string message = fmt::vformat(format, fmt::make_format_args(args...));
    section_->source->fail(at_, Failure(Status::kInvalidArgument, message));
  }

 private:
  const Section* section_;
  size_t at_;
  bool is_unit_;
};

// Empty if it is of a kind that no value can have here, such as a token. It is skipped even then.
[[nodiscard]] std::optional<Type> read_type(Scanner& in);
[[noreturn]] void refuse_type(const Section& section, size_t at);

// `dense<...> : tensor<...>`. A single repeated value takes no more memory than that.
[[nodiscard]] Tensor read_literal(Scanner& in);
[[nodiscard]] double read_real(Scanner& in);

}  // namespace rf::hlo
