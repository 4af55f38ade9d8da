// An .npy file is refused, or all of its elements lie within it and survive a round trip.
#include "data/failure.hpp"
#include "data/npy.hpp"
#include "fuzz/fuzzer.hpp"

namespace rf::fuzz {
namespace {

std::string to_file(const hlo::Tensor& tensor) {
  const hlo::Tensor dense = tensor.copied();
  return npy_header(dense.type) + std::string(dense.as<char>(), dense.type.bytes());
}

}  // namespace

std::vector<Bytes> make_seeds() {
  std::vector<Bytes> seeds;
  for (const hlo::Type& type : {hlo::Type{hlo::Element::kF32, {2, 3}},
                                {hlo::Element::kBool, {}},
                                {hlo::Element::kBf16, {4}},
                                {hlo::Element::kC128, {1, 0, 2}}}) {
    std::string file = to_file(hlo::Tensor::zeros(type));
    seeds.push_back(Bytes() + std::as_bytes(std::span(file)));
    file.replace(file.find("False"), 5, "True ");
    std::ranges::replace(file, '<', '>');
    seeds.push_back(Bytes() + std::as_bytes(std::span(file)));
  }
  return seeds;
}

void try_input(Input input) {
  std::optional<hlo::NpyArray> array;
  try {
    array.emplace(std::string_view(reinterpret_cast<const char*>(input.data()), input.size()),
                  "in");
  } catch (const hlo::Failure& failure) {
    return require(failure.status() == hlo::Status::kInvalidArgument);
  }
  for (int index = 0; index <= static_cast<int>(hlo::kLastElement); ++index) {
    const auto element = static_cast<hlo::Element>(index);
    if (array->type_name(element) != info(element).numpy_name) continue;
    const std::string file = to_file(array->to_tensor(element));
    require(to_file(hlo::NpyArray(file, "again").to_tensor(element)) == file);
  }
}

}  // namespace rf::fuzz
