/// @file
/// The bias's gradient, for every backward rung. A block owns a tile of it, and computes the scores' gradients again
/// for each sequence, head, query and key that shares its cells. So it needs no atomics, and is deterministic.
#include "tier2_optimized_cuda/attention/planning.cuh"
#include "tier2_optimized_cuda/attention/tile/gradients.cuh"
#include "tier2_optimized_cuda/attention/tile/warp_fma.cuh"
#include "tier2_optimized_cuda/attention/tile/warp_mma.cuh"

namespace tierdnn::tier2::attention {
namespace {

constexpr int dbias_queries = 64, dbias_keys = 32, dbias_threads = 2 * dbias_queries;

/// The bias's sizes, and its tiles along the last two.
struct BiasTiles {
  explicit BiasTiles(const Shape& size)
      : B(size[0]),
        H(size[1]),
        queries(size[2]),
        keys(size[3]),
        down(simt::divide_up(queries, dbias_queries)),
        across(simt::divide_up(keys, dbias_keys)) {}

  double count() const { return 1.0 * B * H * down * across; }

  int B, H, queries, keys, down, across;
};

/// The scores' gradients in one tile. The same shared memory holds first q and k, and then dy and v.
template <class Warp>
__device__ Fragment<dbias_keys> score_gradients(const GradientInputs& p, const math::SequenceMask& mask, TilePlace at,
                                                int key) {
  using Cell = typename Warp::Cell;
  const SharedRows<Cell> left{simt::dynamic_shared<Cell>(), round_up(max(p.width, p.value_width), 64)};
  const SharedRows<Cell> right = left.from_row(dbias_queries);
  const auto dots = [&](const Tokens& of_queries, const Tokens& of_keys) {
    load_tokens<dbias_queries, dbias_threads>(left, of_queries, at, {0, mask.queries});
    load_tokens<dbias_keys, dbias_threads>(right, of_keys, {at.b, at.h / p.group, key}, {0, mask.keys});
    finish_loading();
    Fragment<dbias_keys> result;
    Warp::add_dots(result, left.from_row(16 * warp_index()), right, of_keys.width);
    __syncthreads();
    return result;
  };
  Fragment<dbias_keys> s = dots(p.q, p.k), ds = dots(p.dy, p.v);

  const int query = at.first_token + 16 * warp_index();
  const ScoreRow rows[2] = {ScoreRow::of_query(p, mask, at.b, at.h, query + lane_row(0)),
                            ScoreRow::of_query(p, mask, at.b, at.h, query + lane_row(1))};
  const QueryTerms* terms = p.terms + p.place_of(at.b, at.h, query);
  dots_to_scores<Cell>(s, p, rows, key);
  scores_to_gradients(s, ds, Kept::of_queries(p, at.b, at.h, query, key, dbias_keys), p.kept_scale,
                      [&](int, int r, int) { return terms[lane_row(r)]; });
  ds.for_each([&](float& gradient, int n, int r, int e) {
    if (!rows[r].visible.contains(key + lane_column(n, e))) gradient = 0;  // Even if dy has a NaN.
  });
  return ds;
}

template <class Warp>
__global__ void __launch_bounds__(dbias_threads) dbias_kernel(GradientInputs p, int B, BiasTiles tiles, Tokens dbias) {
  const int matrix = blockIdx.x / tiles.across / tiles.down, own_b = matrix / tiles.H, own_h = matrix % tiles.H;
  const int own_query = blockIdx.x / tiles.across % tiles.down * dbias_queries;
  const int own_key = blockIdx.x % tiles.across * dbias_keys;

  // [sum]
  // Each loop takes one step where the bias has the scores' size, and all of them where it has size 1.
  Fragment<dbias_keys> sums;
  for (int b = own_b; b < B; b += tiles.B) {
    const math::SequenceMask mask = p.mask_of(b);
    for (int h = own_h; h < p.H; h += tiles.H) {
      for (int query = own_query; query < mask.queries; query += tiles.down * dbias_queries) {
        const TokenRange seen = mask.keys_of(query, query + dbias_queries);
        for (int key = own_key; key < seen.end; key += tiles.across * dbias_keys) {
          if (key + dbias_keys <= seen.first) continue;
          const Fragment<dbias_keys> ds = score_gradients<Warp>(p, mask, {b, h, query}, key);
          sums.for_each([&](float& sum, int n, int r, int e) { sum += ds.cells[n][2 * r + e]; });
        }
      }
    }
  }
  // [sum]

  // Along an axis of size 1, the tile's own rows or columns are still to be added up.
  const SharedRows<float> tile{simt::dynamic_shared<float>(), dbias_keys};
  sums.for_each(
      [&](float sum, int n, int r, int e) { tile.row(16 * warp_index() + lane_row(r))[lane_column(n, e)] = sum; });
  __syncthreads();
  const int rows = tiles.queries > 1 ? dbias_queries : 1, columns = tiles.keys > 1 ? dbias_keys : 1;
  for (int cell = threadIdx.x; cell < rows * columns; cell += dbias_threads) {
    const int row = cell / columns, column = cell % columns;
    float sum = 0;
    for (int i = row; i < dbias_queries; i += rows) {
      for (int j = column; j < dbias_keys; j += columns) sum += tile.row(i)[j];
    }
    if (own_query + row < tiles.queries && own_key + column < tiles.keys)
      dbias.store(dbias.view.offset(own_b, own_h, own_query + row, own_key + column), sum);
  }
}

}  // namespace

/// Its tiles are smaller than those of the rungs that call it.
Support can_make_dbias(const AttentionBackward& p) {
  if (!is_given(p.dbias)) return accept;
  const double tiles = BiasTiles(p.dbias.shape).count();
  if (tiles > INT_MAX) return decline("dbias has too many tiles for one grid");
  return sum_is_short(BiasTiles({p.B(), p.H(), p.queries(), p.keys()}).count() / tiles, longest_coarse_sum);
}

void launch_dbias(const AttentionBackward& p, const GradientInputs& inputs, const Context& context) {
  if (!is_given(p.dbias)) return;
  const BiasTiles tiles(p.dbias.shape);
  const int columns = round_up(std::max(p.width(), p.value_width()), 64);
  with_products(p, uses_mma(p, context), [&]<class Warp>() {
    simt::launch(dbias_kernel<Warp>, static_cast<unsigned>(tiles.count()), dbias_threads,
                 SharedRows<typename Warp::Cell>::bytes(dbias_queries + dbias_keys, columns), context.stream, inputs,
                 p.B(), tiles, Tokens(p.dbias));
  });
}

}  // namespace tierdnn::tier2::attention
