/// @file
/// `tierdnn train`: the same training on one tier or several, side by side.
#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "tools/command/commands.hpp"
#include "tools/command/lab.hpp"
#include "tools/command/long_job.hpp"

namespace tierdnn::tools {
namespace {

std::filesystem::path shipped_data() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "share/tierdnn/fashion-mnist";
}

std::string describe(int tier, int epochs, const Progress& progress) {
  return fmt::format("tier {}  epoch {}/{}  step {:>4}/{}  loss {:.4f}  accuracy {:5.1f}%", tier, progress.epoch,
                     epochs, progress.step, progress.steps_per_epoch, progress.so_far.mean_loss(),
                     100 * progress.so_far.accuracy());
}

/// NaN if any difference is.
double largest_difference(const std::vector<float>& a, const std::vector<float>& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size() && !std::isnan(largest); ++i) {
    if (const double difference = std::abs(a[i] - b[i]); !(difference <= largest)) largest = difference;
  }
  return largest;
}

Table layer_table(int tier, const std::string& place, const std::vector<LayerTime>& layers) {
  Table table{"layers",
              fmt::format("Time for one batch on tier {} ({})", tier, place),
              {{"tier", "", Unit::count},
               {"layer", "layer"},
               {"output", "output"},
               {"forward_seconds", "forward", Unit::seconds},
               {"backward_seconds", "backward", Unit::seconds}}};
  for (const auto& [name, output, forward, backward] : layers) {
    table.rows.push_back(
        {1.0 * tier, name, fmt::format("{}x{}x{}", output[1], output[2], output[3]), forward, backward});
  }
  return table;
}

}  // namespace

Report train_command(const TrainOptions& options, bool json) {
  const Dataset data = read_dataset(options.data.empty() ? shipped_data() : std::filesystem::path(options.data));
  const Handle handle;
  std::set<int> tiers(options.tiers.begin(), options.tiers.end());
  if (tiers.empty()) tiers.insert(handle.tier());
  const LabRungs labs(handle, *tiers.rbegin(), options.labs, options.model_answers);

  Report report{
      .properties = {{"data", "Data",
                      fmt::format("{} training and {} test images of {}x{}, in {} classes", data.train.count(),
                                  data.test.count(), data.train.height, data.train.width, data.classes)}}};
  if (tiers != std::set{0}) {
    report.properties.push_back({"device", "Tiers 1 and 2", handle.device_name()});
    if (!handle.uses_gpu()) report.notes.emplace_back(emulation_caveat);
  }

  Table summary{"tiers",
                "",
                {{"tier", "tier", Unit::count},
                 {"runs_on", "runs on"},
                 {"loss", "loss", Unit::decimal},
                 {"test_accuracy", "test accuracy", Unit::percent},
                 {"seconds", "time", Unit::seconds},
                 {"gradient_difference", "first gradients differ from tier 0 by", Unit::scientific}}};
  std::vector<float> reference_gradients;
  LongJob job(json);
  for (const int tier : tiers) {
    Report so_far = report;
    so_far.tables.push_back(summary);
    job.begin(fmt::format("tier {}", tier), 0, so_far);
    const double began = job.seconds();
    const auto tiers_left = static_cast<double>(tiers.size() - summary.rows.size());
    handle.set_tier(tier);
    const Training result = train(handle, data, options.schedule, [&](const Progress& progress) {
      const int epochs = options.schedule.epochs;
      const double spent = job.seconds() - began;
      const double done = (progress.epoch - 1 + 1.0 * progress.step / progress.steps_per_epoch) / epochs;
      const std::string line = describe(tier, epochs, progress);
      job.begin(line, spent < 1 ? 0 : spent / done * (tiers_left - done), so_far);  // The first steps load kernels.
      if (progress.step == progress.steps_per_epoch) job.log(line);
    });
    if (tier == 0) reference_gradients = result.first_gradients;
    const bool comparable = tier > 0 && tiers.contains(0);
    summary.rows.push_back(
        {1.0 * tier, place_of(handle, tier), result.last_epoch.mean_loss(), result.test.accuracy(), result.seconds,
         comparable ? Cell(largest_difference(result.first_gradients, reference_gradients)) : Cell()});
    if (options.time_layers) report.tables.push_back(layer_table(tier, place_of(handle, tier), result.layers));
  }
  report.tables.push_back(summary);
  labs.add_notes(report.notes);
  return report;
}

}  // namespace tierdnn::tools
