#include "simt/checked/checked.hpp"

#include <utility>

#include "simt/blas.hpp"
#include "simt/checked/checker.hpp"

namespace simt::checked {
namespace {

thread_local const Watch* innermost_watch = nullptr;

class CountedBlas : public Blas {
 public:
  void gemm(Stream stream, const Gemm& product) override {
    Profile* profile = current_watch().profile;
    if (profile) ++profile->library_calls;
    if (!profile || !profile->sampled) plain_->gemm(stream, product);
  }

 private:
  std::unique_ptr<Blas> plain_ = simt::open_blas();
};

}  // namespace

const Watch& current_watch() {
  static const Watch& defaults = *new Watch;  // A program's static destructors may still launch kernels.
  return innermost_watch ? *innermost_watch : defaults;
}

void watch(const Watch& settings, const std::function<void()>& work) {
  struct Restore {
    const Watch* outer;
    ~Restore() { innermost_watch = outer; }
  } const restore{std::exchange(innermost_watch, &settings)};
  work();
}

std::unique_ptr<Blas> open_blas() { return std::make_unique<CountedBlas>(); }

}  // namespace simt::checked
