/// @file
/// Two blocks that share their loads, with each of the mistakes that only a cluster can make.
#include "simt/cluster.cuh"
#include "tests/checked/watching.cuh"

namespace simt::hopper::in_clusters {
namespace {

using checked::Mistake;

enum class Lapse { none, only_a_block_barrier, frees_only_its_own, ends_too_soon, no_such_block, has_static_memory };

struct OneStage {
  float rows[16][32];
  Barrier full, empty;
};

template <Lapse lapse>
__global__ void share_loads(const float* x, float* y) {
  OneStage& stage = shared_tiles<OneStage>();
  const int t = threadIdx.x, rank = cluster_rank();
  if (t == 0) stage.full.init(1), stage.empty.init(lapse == Lapse::frees_only_its_own ? 1 : 2);
  if (lapse == Lapse::only_a_block_barrier) __syncthreads();
  if (lapse != Lapse::only_a_block_barrier) sync_cluster();
  if (lapse == Lapse::has_static_memory) {
    __shared__ int flags[128];
    flags[t] = t;
    y[blockIdx.x] = static_cast<float>(flags[t]);
  }
  if (t > 0) return;

  const CUtensorMap map =
      map_boxes({Element::float32, const_cast<float*>(x), {32, 128, 1, 1}, {row_bytes, 16, 16}}, 8, 1);
  for (int step = 0; step < 3; ++step) {
    stage.empty.wait(step % 2 ^ 1);
    stage.full.arrive_expecting(sizeof stage.rows);
    multicast_box(0b11, stage.rows[8 * rank], map, stage.full, 0, 16 * step + 8 * rank, 0, 0);
    stage.full.wait(step % 2);
    y[blockIdx.x] += stage.rows[8 - 8 * rank][0];
    stage.empty.arrive();
    if (lapse != Lapse::frees_only_its_own) arrive_in_block(lapse == Lapse::no_such_block ? 2 : 1 - rank, stage.empty);
  }
  if (lapse != Lapse::ends_too_soon) stage.empty.wait(0);
}

template <Lapse lapse>
std::array<float, 4> run_two_clusters() {
  alignas(256) std::array<float, checked::tests::elements> x{};
  std::array<float, 4> y{};
  std::iota(x.begin(), x.end(), 1.0F);
  checked::watch({{{"x", x.data(), sizeof x, false}, {"y", y.data(), sizeof y}}}, [&] {
    launch_clusters(share_loads<lapse>, 2, 2, 128, sizeof(OneStage), nullptr, x.data(), y.data());
  });
  return y;
}

template <Lapse lapse>
void check_lapse(const char* phrase) {
  CHECK_THROWS_WITH_AS(run_two_clusters<lapse>(), doctest::Contains(phrase), checked::Fault);
}

TEST_CASE("blocks that share their loads rightly raise nothing") {
  // Each adds the first cell of the other's share: of rows 8, 24 and 40, or of rows 0, 16 and 32.
  CHECK(run_two_clusters<Lapse::none>() == std::array<float, 4>{2307, 1539, 2307, 1539});
}

TEST_CASE("a cluster's mistakes are reported") {
  check_lapse<Lapse::only_a_block_barrier>("rank 1's dynamic array");
  check_lapse<Lapse::frees_only_its_own>("write by TMA of the cluster");
  check_lapse<Lapse::ends_too_soon>("one that has ended");
  check_lapse<Lapse::no_such_block>("no block of that rank");
  check_lapse<Lapse::has_static_memory>("only dynamic shared memory");
}

}  // namespace
}  // namespace simt::hopper::in_clusters
