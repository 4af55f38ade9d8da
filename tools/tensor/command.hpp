// `rankfold explain` and `rankfold bench` for the indexed ops.
#pragma once

#include "tensor/flags.hpp"

namespace rf::tensor_tool {

// The words follow the command's name. Throws rf::Error.
void run_command(Command command, Words words);

}  // namespace rf::tensor_tool
