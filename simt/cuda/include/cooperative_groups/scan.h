/// @file
/// The scans stand beside the reductions.
#pragma once

#include "cooperative_groups/reduce.h"
