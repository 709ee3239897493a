/// @file
/// The functions that a kernel may call without including anything, beyond those that simt/kernel.cuh has.
#pragma once

#include "simt/kernel.cuh"
