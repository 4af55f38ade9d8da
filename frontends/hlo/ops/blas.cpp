#include "ops/blas.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <complex>
#include <cstdlib>
#include <cstring>

#include "data/failure.hpp"

namespace rf::hlo {
namespace {

// The values of cblas.h.
constexpr int kRowMajor = 101;
constexpr int kAsItIs = 111;
constexpr int kTransposed = 112;

constexpr std::array kBlasLibraries = {"libopenblas.so.0", "libblis.so.4", "libmkl_rt.so.2",
                                       "libflexiblas.so.3"};
// For f32, f64 and their complex types.
constexpr std::array kGemmNames = {"cblas_sgemm", "cblas_dgemm", "cblas_cgemm", "cblas_zgemm"};
constexpr std::array kGemvNames = {"cblas_sgemv", "cblas_dgemv", "cblas_cgemv", "cblas_zgemv"};

struct Routines {
  void* gemm = nullptr;
  void* gemv = nullptr;
};

struct Blas {
  Blas() {
    const char* setting = std::getenv("RANKFOLD_BLAS");
    if (setting == nullptr || *setting == '\0') {
      for (const char* library : kBlasLibraries) {
        if (load(library)) return;
      }
    } else if (std::string_view(setting) != "none" && !load(setting)) {
      const char* cause = dlerror();
      refuse("RANKFOLD_BLAS is \"{}\"; valid values: none, or a library with cblas_sgemm ({})",
             setting, cause != nullptr ? cause : "it lacks that");
    }
  }

  bool load(const char* library) {
    void* const handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr || dlsym(handle, kGemmNames[0]) == nullptr) return false;
    for (size_t at = 0; at < routines.size(); ++at) {
      routines[at] = {dlsym(handle, kGemmNames[at]), dlsym(handle, kGemvNames[at])};
    }
    for (const char* symbol :
         {"openblas_set_num_threads", "MKL_Set_Num_Threads", "flexiblas_set_num_threads"}) {
      if (void* found = dlsym(handle, symbol)) set_threads = reinterpret_cast<void (*)(int)>(found);
    }
    name = library;
    return true;
  }

  std::string name;
  std::array<Routines, kGemmNames.size()> routines{};
  void (*set_threads)(int) = nullptr;
};

const Blas& loaded_blas() {
  static const Blas blas;
  return blas;
}

Routines find_routines(Element element) {
  if (element < Element::kF32 || element > Element::kC128) return {};
  return loaded_blas().routines[static_cast<int>(element) - static_cast<int>(Element::kF32)];
}

// A matrix times a vector, for which gemm would first repack the whole matrix.
template <typename Factor>
void multiply_vector(void* gemv, const BlasMatrix& matrix, int rows, int depth, const void* vector,
                     int step, void* product, Factor one, Factor zero) {
  using Gemv =
      void (*)(int, int, int, int, Factor, const void*, int, const void*, int, Factor, void*, int);
  const bool turns = matrix.is_transposed;
  reinterpret_cast<Gemv>(gemv)(kRowMajor, turns ? kTransposed : kAsItIs, turns ? depth : rows,
                               turns ? rows : depth, one, matrix.data, matrix.leading_size, vector,
                               step, zero, product, 1);
}

}  // namespace

bool has_blas(Element element) { return find_routines(element).gemm != nullptr; }

void blas_multiply(Element element, int rows, int columns, int depth, const BlasMatrix& left,
                   const BlasMatrix& right, void* product, int threads) {
  static std::atomic<int> threads_in_force = 0;
  if (threads_in_force.exchange(threads) != threads && loaded_blas().set_threads != nullptr) {
    loaded_blas().set_threads(threads);
  }
  // Real factors go by value, and complex ones by address.
  const auto call = [&]<typename Factor>(Factor one, Factor zero) {
    const auto [gemm, gemv] = find_routines(element);
    if (gemv != nullptr && (rows == 1 || columns == 1)) {
      // Some scale the old product by zero, and so would keep a NaN that lay there.
      std::memset(product, 0, std::max(rows, columns) * bytes_of(element));
      if (columns == 1) {
        const int step = right.is_transposed ? 1 : right.leading_size;
        return multiply_vector(gemv, left, rows, depth, right.data, step, product, one, zero);
      }
      const BlasMatrix turned = {right.data, !right.is_transposed, right.leading_size};
      const int step = left.is_transposed ? left.leading_size : 1;
      return multiply_vector(gemv, turned, columns, depth, left.data, step, product, one, zero);
    }
    using Gemm = void (*)(int, int, int, int, int, int, Factor, const void*, int, const void*, int,
                          Factor, void*, int);
    reinterpret_cast<Gemm>(gemm)(kRowMajor, left.is_transposed ? kTransposed : kAsItIs,
                                 right.is_transposed ? kTransposed : kAsItIs, rows, columns, depth,
                                 one, left.data, left.leading_size, right.data, right.leading_size,
                                 zero, product, columns);
  };
  static constexpr std::array<std::complex<float>, 2> kSingles = {1, 0};
  static constexpr std::array<std::complex<double>, 2> kDoubles = {1, 0};
  if (element == Element::kF32) return call(1.0F, 0.0F);
  if (element == Element::kF64) return call(1.0, 0.0);
  if (element == Element::kC64) return call(kSingles.data(), &kSingles[1]);
  call(kDoubles.data(), &kDoubles[1]);
}

std::string describe_blas() {
  try {
    return loaded_blas().name.empty() ? "(none)" : loaded_blas().name;
  } catch (const Failure& failure) {
    return failure.what();
  }
}

}  // namespace rf::hlo
