// rankfold for C++20: ownership, ranges and exceptions over the C ABI. rankfold.h says what each
// call means. Everything here is inline, so a program depends on the C ABI alone.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <rankfold/blocks.hpp>
#include <rankfold/communicator.hpp>
#include <rankfold/elements.hpp>
#include <rankfold/error.hpp>
#include <rankfold/group.hpp>
#include <rankfold/indexed.hpp>
#include <rankfold/memory.hpp>
#include <rankfold/options.hpp>
#include <rankfold/reducer.hpp>
#include <rankfold/request.hpp>
#include <rankfold/sharded.hpp>
#include <string_view>

namespace rankfold {

// The version of the loaded library.
[[nodiscard]] inline std::string_view version() noexcept { return rf_version(); }

}  // namespace rankfold
