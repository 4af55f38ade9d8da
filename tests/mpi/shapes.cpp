#include "shapes.hpp"

#include <array>
#include <cfloat>
#include <cstring>
#include <numeric>
#include <type_traits>

namespace rf::test {
namespace {

// Those of x86's long double are 10 of 16.
template <typename Value>
constexpr size_t kValueBytes =
    std::is_same_v<Value, long double> && LDBL_MANT_DIG == 64 ? 10 : sizeof(Value);

template <typename Value>
void store(std::byte* to, Value value) {
  std::memcpy(to, &value, kValueBytes<Value>);
}

// Small, since Open MPI's vector sums saturate.
template <typename Value>
Unit scalar(const char* name, MPI_Datatype handle, const std::vector<MPI_Op>& ops) {
  const auto draw = [](std::byte* to, Random& random) {
    store(to, static_cast<Value>(std::is_signed_v<Value> ? random.below(5) - 2 : random.below(3)));
  };
  return {name, handle, sizeof(Value), {{0, kValueBytes<Value>}}, draw, ops};
}

// Far from the axes, where the sign of a zero would depend on the order.
template <typename Part>
Unit complex(const char* name, MPI_Datatype handle) {
  const auto draw = [](std::byte* to, Random& random) {
    store(to, static_cast<Part>(7 + random.below(2)));
    store(to + sizeof(Part), Part{1});
  };
  return {name,
          handle,
          2 * sizeof(Part),
          {{0, kValueBytes<Part>}, {sizeof(Part), kValueBytes<Part>}},
          draw,
          {MPI_SUM, MPI_PROD}};
}

template <typename Value, typename Index = int>
Unit located(const char* name, MPI_Datatype handle) {
  struct Pair {
    Value value;
    Index index;
  };
  const auto draw = [](std::byte* to, Random& random) {
    store(to, static_cast<Value>(random.below(3) - 1));
    store(to + offsetof(Pair, index), static_cast<Index>(random.below(100)));
  };
  return {name,         handle,
          sizeof(Pair), {{0, kValueBytes<Value>}, {offsetof(Pair, index), sizeof(Index)}},
          draw,         {MPI_MINLOC, MPI_MAXLOC}};
}

template <typename Value>
Unit truth(const char* name, MPI_Datatype handle) {
  const auto draw = [](std::byte* to, Random& random) {
    store(to, static_cast<Value>(random.below(2)));
  };
  return {name, handle, sizeof(Value), {{0, sizeof(Value)}}, draw, {MPI_LAND, MPI_LOR, MPI_LXOR}};
}

std::vector<Unit> make_units() {
  const std::vector<MPI_Op> real = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
  const std::vector<MPI_Op> bits = {MPI_BAND, MPI_BOR, MPI_BXOR};
  std::vector<MPI_Op> whole = real;
  whole.insert(whole.end(), bits.begin(), bits.end());
  std::vector<MPI_Op> in_c = whole;
  in_c.insert(in_c.end(), {MPI_LAND, MPI_LOR, MPI_LXOR});
#define NAMED(type) #type, type
  return {
      scalar<signed char>(NAMED(MPI_SIGNED_CHAR), in_c),
      scalar<unsigned char>(NAMED(MPI_UNSIGNED_CHAR), in_c),
      scalar<short>(NAMED(MPI_SHORT), in_c),
      scalar<unsigned short>(NAMED(MPI_UNSIGNED_SHORT), in_c),
      scalar<int>(NAMED(MPI_INT), in_c),
      scalar<unsigned>(NAMED(MPI_UNSIGNED), in_c),
      scalar<long>(NAMED(MPI_LONG), in_c),
      scalar<unsigned long>(NAMED(MPI_UNSIGNED_LONG), in_c),
      scalar<int64_t>(NAMED(MPI_LONG_LONG), in_c),
      scalar<uint64_t>(NAMED(MPI_UNSIGNED_LONG_LONG), in_c),
      scalar<int8_t>(NAMED(MPI_INT8_T), in_c),
      scalar<uint8_t>(NAMED(MPI_UINT8_T), in_c),
      scalar<int16_t>(NAMED(MPI_INT16_T), in_c),
      scalar<uint16_t>(NAMED(MPI_UINT16_T), in_c),
      scalar<int32_t>(NAMED(MPI_INT32_T), in_c),
      scalar<uint32_t>(NAMED(MPI_UINT32_T), in_c),
      scalar<int64_t>(NAMED(MPI_INT64_T), in_c),
      scalar<uint64_t>(NAMED(MPI_UINT64_T), in_c),
      scalar<MPI_Aint>(NAMED(MPI_AINT), whole),
      scalar<MPI_Count>(NAMED(MPI_COUNT), whole),
      // Open MPI 4 orders offsets as if they had no sign.
      scalar<std::make_unsigned_t<MPI_Offset>>(NAMED(MPI_OFFSET), whole),
      scalar<int>(NAMED(MPI_INTEGER), whole),
      scalar<int8_t>(NAMED(MPI_INTEGER1), whole),
      scalar<int16_t>(NAMED(MPI_INTEGER2), whole),
      scalar<int32_t>(NAMED(MPI_INTEGER4), whole),
      scalar<int64_t>(NAMED(MPI_INTEGER8), whole),
      scalar<uint8_t>(NAMED(MPI_BYTE), bits),
      scalar<float>(NAMED(MPI_FLOAT), real),
      scalar<double>(NAMED(MPI_DOUBLE), real),
      scalar<long double>(NAMED(MPI_LONG_DOUBLE), real),
      scalar<float>(NAMED(MPI_REAL), real),
      scalar<double>(NAMED(MPI_DOUBLE_PRECISION), real),
      scalar<float>(NAMED(MPI_REAL4), real),
      scalar<double>(NAMED(MPI_REAL8), real),
      complex<float>(NAMED(MPI_C_FLOAT_COMPLEX)),
      complex<double>(NAMED(MPI_C_DOUBLE_COMPLEX)),
      complex<long double>(NAMED(MPI_C_LONG_DOUBLE_COMPLEX)),
      complex<float>(NAMED(MPI_CXX_FLOAT_COMPLEX)),
      complex<double>(NAMED(MPI_CXX_DOUBLE_COMPLEX)),
      complex<long double>(NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX)),
      complex<float>(NAMED(MPI_COMPLEX)),
      complex<double>(NAMED(MPI_DOUBLE_COMPLEX)),
      complex<float>(NAMED(MPI_COMPLEX8)),
      complex<double>(NAMED(MPI_COMPLEX16)),
      truth<bool>(NAMED(MPI_C_BOOL)),
      truth<bool>(NAMED(MPI_CXX_BOOL)),
      truth<int>(NAMED(MPI_LOGICAL)),
      located<float>(NAMED(MPI_FLOAT_INT)),
      located<double>(NAMED(MPI_DOUBLE_INT)),
      located<long>(NAMED(MPI_LONG_INT)),
      located<int>(NAMED(MPI_2INT)),
      located<short>(NAMED(MPI_SHORT_INT)),
      located<long double>(NAMED(MPI_LONG_DOUBLE_INT)),
      located<int>(NAMED(MPI_2INTEGER)),
      located<float, float>(NAMED(MPI_2REAL)),
      located<double, double>(NAMED(MPI_2DOUBLE_PRECISION)),
  };
#undef NAMED
}

// make(arguments..., &type) makes a type whose words are at those indices.
template <typename Make, typename... Arguments>
Shape derive(const char* name, std::vector<MPI_Aint> words, Make make, Arguments... arguments) {
  Shape shape{name, MPI_DATATYPE_NULL, 0, std::move(words)};
  make(arguments..., &shape.handle);
  MPI_Type_commit(&shape.handle);
  MPI_Aint start = 0;
  MPI_Type_get_extent(shape.handle, &start, &shape.extent);
  for (MPI_Aint& offset : shape.offsets) offset *= sizeof(unsigned);
  return shape;
}

template <typename Item, size_t kCount>
using List = std::array<Item, kCount>;

std::vector<Shape> make_word_shapes() {
  MPI_Datatype word = MPI_UNSIGNED;
  const Shape three = derive("contiguous", {0, 1, 2}, MPI_Type_contiguous, 3, word);
  const Shape spaced = derive("padded", {0}, MPI_Type_create_resized, word, -4, 12);
  const Shape gaps = derive("vector", {0, 1, 3, 4}, MPI_Type_vector, 2, 2, 3, word);
  const Shape swapped = derive("permuted", {1, 0}, MPI_Type_create_indexed_block, 2, 1,
                               List<int, 2>{1, 0}.data(), word);
  const Shape backwards = derive("negative extent", {0}, MPI_Type_create_resized, word, 0, -4);
  return {
      shape_of(word_unit()),
      three,
      spaced,
      gaps,
      swapped,
      backwards,
      derive("dup", {0, 1, 3, 4}, MPI_Type_dup, gaps.handle),
      derive("dup of permuted", {1, 0}, MPI_Type_dup, swapped.handle),
      derive("padded run", {0, 1, 2}, MPI_Type_create_resized, three.handle, 0, 20),
      derive("contiguous of padded", {0, 3}, MPI_Type_contiguous, 2, spaced.handle),
      derive("contiguous of permuted", {1, 0, 3, 2}, MPI_Type_contiguous, 2, swapped.handle),
      derive("dense vector", {0, 1, 2, 3, 4, 5}, MPI_Type_vector, 3, 2, 2, word),
      derive("negative stride", {0, -1, -2}, MPI_Type_vector, 3, 1, -1, word),
      derive("hvector", {0, 1, 2, -5, -4, -3}, MPI_Type_create_hvector, 2, 1, -20, three.handle),
      derive("indexed", {4, 5, -1}, MPI_Type_indexed, 3, List<int, 3>{2, 0, 1}.data(),
             List<int, 3>{4, 9, -1}.data(), word),
      derive("shifted run", {-6, -5, -4, -3}, MPI_Type_create_hindexed, 2,
             List<int, 2>{1, 3}.data(), List<MPI_Aint, 2>{-24, -20}.data(), word),
      derive("hindexed block", {7, 8, 2, 3}, MPI_Type_create_hindexed_block, 2, 2,
             List<MPI_Aint, 2>{28, 8}.data(), word),
      derive("struct", {2, 3, 4, 0, 7, 6}, MPI_Type_create_struct, 3, List<int, 3>{1, 1, 1}.data(),
             List<MPI_Aint, 3>{8, 0, 24}.data(),
             List<MPI_Datatype, 3>{three.handle, word, swapped.handle}.data()),
      derive("subarray", {5, 6, 9, 10}, MPI_Type_create_subarray, 2, List<int, 2>{3, 4}.data(),
             List<int, 2>{2, 2}.data(), List<int, 2>{1, 1}.data(), MPI_ORDER_C, word),
      derive("darray", {2, 3, 6, 7}, MPI_Type_create_darray, 2, 1, 1, List<int, 1>{8}.data(),
             List<int, 1>{MPI_DISTRIBUTE_CYCLIC}.data(), List<int, 1>{2}.data(),
             List<int, 1>{2}.data(), MPI_ORDER_FORTRAN, word),
#if MPI_VERSION >= 4
      derive("large-count vector", {0, 2}, MPI_Type_vector_c, 2, 1, 2, word),
#endif
  };
}

// A word is the function x -> high * x + low, in 16 bits. The left one is applied first.
void compose(void* left, void* right, int* count, MPI_Datatype* type) {
  const auto shape = std::ranges::find(word_shapes(), *type, &Shape::handle);
  EXPECT(shape != word_shapes().end());
  for (int element = 0; element < *count; ++element) {
    for (const MPI_Aint offset : shape->offsets) {
      const MPI_Aint at = (element * shape->extent + offset) / MPI_Aint{sizeof(unsigned)};
      const unsigned first = static_cast<unsigned*>(left)[at];
      unsigned& second = static_cast<unsigned*>(right)[at];
      const unsigned factor = second >> 16;
      second = (factor * (first >> 16)) << 16 | ((factor * first + second) & 0xFFFF);
    }
  }
}

}  // namespace

const std::vector<Unit>& predefined_units() {
  static const std::vector<Unit> units = make_units();
  return units;
}

const Unit& word_unit() {
  const auto draw = [](std::byte* to, Random& random) {
    store(to, static_cast<unsigned>(random.below(1U << 31)) | 0x10000);
  };
  static const Unit unit{"word", MPI_UNSIGNED, sizeof(unsigned), {{0, sizeof(unsigned)}}, draw, {}};
  return unit;
}

Shape shape_of(const Unit& unit) {
  return {unit.name, unit.handle, static_cast<MPI_Aint>(unit.bytes), {0}};
}

const std::vector<Shape>& word_shapes() {
  static const std::vector<Shape> shapes = make_word_shapes();
  return shapes;
}

MPI_Op composition() {
  static MPI_Op op = [] {
    MPI_Op made = MPI_OP_NULL;
    MPI_Op_create(compose, 0, &made);
    return made;
  }();
  return op;
}

}  // namespace rf::test
