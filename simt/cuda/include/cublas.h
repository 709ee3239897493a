/// @file
/// cuBLAS's first interface, which had no handles.
#pragma once

#error "the emulator lacks cuBLAS's first interface: include <cublas_v2.h>, and pass a handle from cublasCreate"
