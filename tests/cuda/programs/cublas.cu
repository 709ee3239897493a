// Worked examples of cuBLAS's calls, and the arguments that it refuses.
#include <cublas_v2.h>

#include "../on_device.h"

using Floats = OnDevice<float>;
constexpr cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER, upper = CUBLAS_FILL_MODE_UPPER;
const float zero = 0, one = 1, two = 2, nothing = NAN;

void vectors(cublasHandle_t h) {
  Floats x{3, -4, 4, 1}, y{1, 2, 3, 4};
  float result = 0;
  int index = -1;
  REQUIRE(cublasIsamax(h, 4, x, 1, &index) == 0 && index == 2);
  REQUIRE(cublasIsamin(h, 4, x, 1, &index) == 0 && index == 4);
  REQUIRE(cublasIsamax(h, 0, x, 1, &index) == 0 && index == 0);
  REQUIRE(cublasSasum(h, 2, x, 2, &result) == 0 && result == 7);
  REQUIRE(cublasSasum(h, 2, x, -1, &result) == 0 && result == 0);
  REQUIRE(cublasSnrm2(h, 2, x, 1, &result) == 0 && std::abs(result - 5) < 1e-6);
  REQUIRE(cublasSdot(h, 4, x, 1, y, -1, &result) == 0 && result == 9);
  REQUIRE(cublasSaxpy(h, 2, &two, x, 1, y, 2) == 0 && y.holds({7, 2, -5, 4}));
  REQUIRE(cublasSaxpy(h, -1, &two, x, 1, y, 1) == 0 && y.holds({7, 2, -5, 4}));
  REQUIRE(cublasSscal(h, 2, &two, y, 3) == 0 && y.holds({14, 2, -5, 8}));
  REQUIRE(cublasScopy(h, 3, x, -1, y, 1) == 0 && y.holds({4, -4, 3, 8}));
  REQUIRE(cublasSswap(h, 1, x, 1, y, 1) == 0 && x.holds({4, -4, 4, 1}) && y.holds({3, -4, 3, 8}));
  REQUIRE(cublasSrot(h, 1, x, 1, y, 1, &one, &two) == 0 && x.holds({10, -4, 4, 1}) && y.holds({-5, -4, 3, 8}));

  OnDevice<double> huge{3e200, 4e200};
  double norm = 0;
  REQUIRE(cublasDnrm2(h, 2, huge, 1, &norm) == 0 && std::abs(norm / 5e200 - 1) < 1e-15);

  Floats factor{0};
  cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
  REQUIRE(cublasSasum(h, 2, y, 1, factor) == 0 && cublasSscal(h, 1, factor, x, 1) == 0 && x.holds({90, -4, 4, 1}));
  cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST);
}

void matrices(cublasHandle_t h) {
  const Floats A{1, 2, nothing, 3, 4, nothing, 5, 6}, x{1, 10, 100};  // [1 3 5; 2 4 6], with a leading dimension of 3.
  Floats y{nothing, nothing}, z{1, 1, 1};
  REQUIRE(cublasSgemv(h, N, 2, 3, &one, A, 3, x, 1, &zero, y, 1) == 0 && y.holds({531, 642}));
  REQUIRE(cublasSgemv(h, T, 2, 3, &one, A, 3, x, 1, &two, z, -1) == 0 && z.holds({67, 45, 23}));
  REQUIRE(cublasSgemv(h, N, 2, 0, &one, A, 3, x, 1, &zero, y, 1) == 0 && y.holds({531, 642}));

  const Floats L{2, 1, nothing, 4};  // Only its lower triangle is read.
  Floats C{0, 0, 0, 0}, b{2, 9};
  REQUIRE(cublasSsymv(h, lower, 2, &one, L, 2, x, 1, &zero, y, 1) == 0 && y.holds({12, 41}));
  REQUIRE(cublasSger(h, 2, 2, &two, x, 1, x, 2, C, 2) == 0 && C.holds({2, 20, 200, 2000}));
  REQUIRE(cublasStrsv(h, lower, N, CUBLAS_DIAG_NON_UNIT, 2, L, 2, b, 1) == 0 && b.holds({1, 2}));
  REQUIRE(cublasStrsv(h, lower, T, CUBLAS_DIAG_UNIT, 2, L, 2, b, 1) == 0 && b.holds({-1, 2}));
  REQUIRE(cublasSsymm(h, CUBLAS_SIDE_LEFT, lower, 2, 2, &one, L, 2, A, 3, &zero, C, 2) == 0 && C.holds({4, 9, 10, 19}));
  REQUIRE(cublasSsymm(h, CUBLAS_SIDE_RIGHT, lower, 2, 2, &one, L, 2, A, 3, &zero, C, 2) == 0 &&
          C.holds({5, 8, 13, 18}));
  REQUIRE(cublasSsyrk(h, upper, N, 2, 3, &one, A, 3, &zero, C, 2) == 0 && C.holds({35, 8, 44, 56}));
  REQUIRE(cublasStrsm(h, CUBLAS_SIDE_RIGHT, lower, N, CUBLAS_DIAG_NON_UNIT, 2, 2, &two, L, 2, C, 2) == 0 &&
          C.holds({24, -6, 22, 28}));
  REQUIRE(cublasStrsm(h, CUBLAS_SIDE_LEFT, lower, N, CUBLAS_DIAG_NON_UNIT, 2, 2, &one, L, 2, C, 2) == 0 &&
          C.holds({12, -4.5, 11, 4.25}));
  REQUIRE(cublasSdgmm(h, CUBLAS_SIDE_RIGHT, 2, 2, A, 3, x, 1, C, 2) == 0 && C.holds({1, 2, 30, 40}));
  REQUIRE(cublasSgeam(h, N, T, 2, 2, &one, C, 2, &two, A, 3, C, 2) == 0 && C.holds({3, 8, 34, 48}));
  REQUIRE(cublasSgeam(h, T, N, 2, 2, &one, A, 3, &zero, nullptr, 2, C, 2) == 0 && C.holds({1, 3, 2, 4}));
}

void products(cublasHandle_t h) {
  const Floats A{1, 2, 3, 4, 5, 6};
  Floats C{nothing, nothing, nothing, nothing};
  REQUIRE(cublasSgemm(h, N, T, 2, 2, 3, &one, A, 2, A, 2, &zero, C, 2) == 0 && C.holds({35, 44, 44, 56}));
  REQUIRE(cublasSgemm(h, T, N, 2, 2, 3, &two, A, 3, A, 3, &one, C, 2) == 0 && C.holds({63, 108, 108, 210}));
  REQUIRE(cublasSgemm(h, N, N, 2, 2, 0, &one, A, 2, A, 1, &two, C, 2) == 0 && C.holds({126, 216, 216, 420}));
  REQUIRE(cublasSgemmStridedBatched(h, N, N, 2, 1, 1, &one, A, 2, 0, A + 2, 1, 3, &zero, C, 2, 2, 2) == 0 &&
          C.holds({3, 6, 6, 12}));
  const OnDevice<float*> inputs{A + 4, A}, outputs{C, C + 2};
  REQUIRE(cublasSgemmBatched(h, N, N, 2, 1, 1, &one, inputs, 2, inputs, 1, &zero, outputs, 2, 2) == 0 &&
          C.holds({25, 30, 1, 2}));

  const OnDevice<__half> halves{1.0F, 2.0F, 3.0F, 4.0F}, half_result{0.0F, 0.0F, 0.0F, 0.0F};
  const __half half_one = 1.0F;
  REQUIRE(cublasHgemm(h, N, N, 2, 2, 2, &half_one, halves, 2, halves, 2, &half_one, half_result, 2) == 0 &&
          half_result.holds({7, 10, 15, 22}));
  REQUIRE(cublasGemmEx(h, N, T, 2, 2, 2, &one, halves, CUDA_R_16F, 2, halves, CUDA_R_16F, 2, &zero, C, CUDA_R_32F, 2,
                       CUDA_R_32F, CUBLAS_GEMM_DEFAULT_TENSOR_OP) == 0 &&
          C.holds({10, 14, 14, 20}));

  const OnDevice<signed char> bytes{-128, 127, 3, 0};
  const OnDevice<int> whole{5, 0, 0, 0};
  const int whole_one = 1;
  REQUIRE(cublasGemmEx(h, T, N, 1, 1, 4, &whole_one, bytes, CUDA_R_8I, 4, bytes, CUDA_R_8I, 4, &whole_one, whole,
                       CUDA_R_32I, 4, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT) == 0 &&
          whole.holds({32527, 0, 0, 0}));

  const OnDevice<cuComplex> z{{1, 2}}, squared{{0, 0}};
  const cuComplex i{0, 1}, none{0, 0};
  REQUIRE(cublasCgemm(h, CUBLAS_OP_C, N, 1, 1, 1, &i, z, 1, z, 1, &none, squared, 1) == 0 && squared.read()[0].y == 5);

  // TF32 has no room for the last bit of these.
  constexpr int side = 64;
  const Floats fine(std::vector<float>(side * side, 1 + 0x1p-12F)), sums(std::vector<float>(side * side));
  for (const cublasMath_t math : {CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_DEFAULT_MATH}) {
    cublasSetMathMode(h, math);
    REQUIRE(cublasSgemm(h, N, N, side, side, side, &one, fine, side, fine, side, &zero, sums, side) == 0);
    REQUIRE((sums.read()[0] == side) == (math == CUBLAS_TF32_TENSOR_OP_MATH));
  }
}

void copies() {
  const Floats A{0, 0, 0, 0, 0, 0};
  float host[] = {1, 2, 3, 4};
  REQUIRE(cublasSetMatrix(2, 2, sizeof(float), host, 2, A, 3) == 0 && A.holds({1, 2, 0, 3, 4, 0}));
  REQUIRE(cublasSetVector(2, sizeof(float), host, 3, A + 2, 3) == 0 && A.holds({1, 2, 1, 3, 4, 4}));
  REQUIRE(cublasGetVector(2, sizeof(float), A + 3, 1, host, 1) == 0 && host[0] == 3 && host[1] == 4);
  REQUIRE(cublasGetMatrix(1, 2, sizeof(float), A, 5, host, 2) == 0 && host[0] == 1 && host[2] == 4);
  REQUIRE(cublasSetVector(2, sizeof(float), host, 0, A, 1) == CUBLAS_STATUS_INVALID_VALUE);
  REQUIRE(cublasGetMatrix(-1, 2, sizeof(float), A, 2, host, 2) == CUBLAS_STATUS_INVALID_VALUE);
}

void graph(cublasHandle_t h) {
  Floats x{1};
  cudaStream_t stream;
  cudaGraph_t recorded;
  cudaGraphExec_t ready;
  cudaStreamCreate(&stream);
  cublasSetStream(h, stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  float factor = 3;
  REQUIRE(cublasSscal(h, 1, &factor, x, 1) == 0);
  factor = 0;  // The graph has its own copy.
  cudaStreamEndCapture(stream, &recorded);
  cudaGraphInstantiate(&ready, recorded, 0);
  for (int i = 0; i < 2; ++i) cudaGraphLaunch(ready, stream);
  REQUIRE(x.holds({9}));
  cublasSetStream(h, nullptr);
}

void refusals(cublasHandle_t h) {
  constexpr cublasStatus_t invalid = CUBLAS_STATUS_INVALID_VALUE;
  Floats A{1, 2, 3, 4, 5, 6}, C{7, 7, 7, 7};
  REQUIRE(cublasSscal(nullptr, 1, &one, C, 1) == CUBLAS_STATUS_NOT_INITIALIZED);
  REQUIRE(cublasSgemm(h, N, N, -1, 2, 2, &one, A, 2, A, 2, &zero, C, 2) == invalid);
  REQUIRE(cublasSgemm(h, T, N, 2, 2, 3, &one, A, 2, A, 3, &zero, C, 2) == invalid);
  REQUIRE(cublasSgemm(h, N, N, 2, 2, 3, &one, A, 2, A, 2, &zero, C, 2) == invalid);
  REQUIRE(cublasSgemm(h, N, N, 2, 2, 2, &one, A, 2, A, 2, &zero, C, 1) == invalid);
  REQUIRE(cublasSgemm(h, N, N, 2, 2, 2, nullptr, A, 2, A, 2, &zero, C, 2) == invalid);
  REQUIRE(cublasSgemmStridedBatched(h, N, N, 1, 1, 1, &one, A, 1, 1, A, 1, 1, &zero, C, 1, 1, -1) == invalid);
#if CUDART_VERSION < 13000  // The manual forbids this step, but cuBLAS 13 takes it.
  REQUIRE(cublasSgemv(h, N, 2, 2, &one, A, 2, A, 0, &zero, C, 1) == invalid);
#endif
  REQUIRE(cublasSgemv(h, T, 3, 2, &one, A, 2, A, 1, &zero, C, 1) == invalid);
  REQUIRE(cublasSger(h, 2, 2, &one, A, 1, A, 0, C, 2) == invalid);
  REQUIRE(cublasSsyrk(h, CUBLAS_FILL_MODE_FULL, N, 2, 2, &one, A, 2, &zero, C, 2) == invalid);
  REQUIRE(cublasSgeam(h, T, N, 2, 2, &one, C, 2, &one, A, 2, C, 2) == invalid);
  REQUIRE(cublasGemmEx(h, N, N, 1, 1, 1, &one, A, CUDA_R_16F, 1, A, CUDA_R_32F, 1, &zero, C, CUDA_R_32F, 1,
                       CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_NOT_SUPPORTED);
  REQUIRE(C.holds({7, 7, 7, 7}));
}

int main() {
  cublasHandle_t h;
  REQUIRE(cublasCreate(&h) == 0);
  vectors(h);
  matrices(h);
  products(h);
  copies();
  graph(h);
  refusals(h);
  REQUIRE(cublasDestroy(h) == 0);
  return failures;
}
