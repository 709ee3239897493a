/// @file
/// All that an operation's entry point needs.
#pragma once

#include "api/entry/tensor.hpp"
#include "api/runtime/dispatch.hpp"
#include "api/runtime/problem_line.hpp"
