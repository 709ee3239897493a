/// @file
/// The student edition has no tier 1: its kernels would answer the labs.
#include "api/contract/rung.hpp"

tierdnn::Rungs tierdnn::tier1::rungs() { return {}; }
