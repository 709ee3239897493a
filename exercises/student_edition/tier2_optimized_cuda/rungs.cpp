/// @file
/// The student edition has no tier 2: its kernels would answer the labs.
#include "api/contract/rung.hpp"

tierdnn::Rungs tierdnn::tier2::rungs() { return {}; }
