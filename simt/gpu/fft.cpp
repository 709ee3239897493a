#include "simt/gpu/fft.hpp"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <string>

#include <cufft.h>

#include "simt/gpu/check.hpp"
#include "simt/scratch.hpp"

namespace simt::gpu {
namespace {

void check_fft(cufftResult result) {
  if (result == CUFFT_ALLOC_FAILED) throw std::bad_alloc();
  if (result != CUFFT_SUCCESS) throw std::runtime_error("cuFFT failed, with error " + std::to_string(result));
}

bool is_capturing(Stream stream) {
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(stream, &status), "asking about graph capture");
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace

FourierPlans::~FourierPlans() {
  if (int device = 0; cudaGetDevice(&device) != cudaSuccess) return;  // The CUDA runtime has gone already.
  for (const Plan& plan : plans_) cufftDestroy(plan.handle);
}

bool FourierPlans::can_run(Stream stream, const Fourier& grids) const {
  return std::ranges::any_of(plans_, [&](const Plan& plan) { return plan.serves(grids); }) || !is_capturing(stream);
}

void FourierPlans::run(Stream stream, const Fourier& grids) {
  constexpr std::size_t kept = 12;
  const auto found = std::ranges::find_if(plans_, [&](const Plan& plan) { return plan.serves(grids); });
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
  } else {
    const auto oldest = std::find_if(plans_.rbegin(), plans_.rend(), [](const Plan& plan) { return !plan.captured; });
    if (plans_.size() >= kept && oldest != plans_.rend()) {
      check_fft(cufftDestroy(oldest->handle));
      plans_.erase(std::next(oldest).base());
    }
    int sizes[] = {grids.rows, grids.columns};
    int reals[] = {grids.rows, grids.pitch()}, complexes[] = {grids.rows, grids.pitch() / 2};
    int *in = grids.inverse ? complexes : reals, *out = grids.inverse ? reals : complexes;
    cufftHandle handle{};
    std::size_t work_bytes = 0;
    check_fft(cufftCreate(&handle));
    cufftSetAutoAllocation(handle, 0);  // Calls that overlap would share the plan's own work area.
    const cufftResult made = cufftMakePlanMany(handle, 2, sizes, in, 1, in[0] * in[1], out, 1, out[0] * out[1],
                                               grids.inverse ? CUFFT_C2R : CUFFT_R2C, grids.count, &work_bytes);
    if (made != CUFFT_SUCCESS) cufftDestroy(handle);
    check_fft(made);
    plans_.push_front({grids, handle, work_bytes});
  }

  Plan& plan = plans_.front();
  plan.captured |= is_capturing(stream);
  const Scratch work_area(stream, std::max<std::size_t>(plan.work_bytes, 1));
  check_fft(cufftSetStream(plan.handle, stream));
  check_fft(cufftSetWorkArea(plan.handle, work_area.data()));
  auto* spectra = reinterpret_cast<cufftComplex*>(grids.data);
  check_fft(grids.inverse ? cufftExecC2R(plan.handle, spectra, grids.data)
                          : cufftExecR2C(plan.handle, grids.data, spectra));
}

}  // namespace simt::gpu
