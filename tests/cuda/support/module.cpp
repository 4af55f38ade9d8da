// Makes the library load the module that goes with the runtime which this program is linked to.
#include <cstdlib>

namespace {

[[maybe_unused]] const int kIsSet = setenv("RANKFOLD_CUDA_MODULE", MODULE_PATH, 1);

}  // namespace
