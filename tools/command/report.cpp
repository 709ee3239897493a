#include "tools/command/report.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace tierdnn::tools {
namespace {

/// Raised whenever a key is removed or changes its meaning.
constexpr int json_format_version = 1;

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
}

std::string text_of(double value, Unit unit) {
  switch (unit) {
    case Unit::count: return fmt::format("{:.0f}", value);
    case Unit::average: return fmt::format("{:.1f}", value);
    case Unit::bytes:
      if (value >= 1e9) return three_digits(value / 1e9) + " GB";
      return value >= 1e6 ? three_digits(value / 1e6) + " MB" : three_digits(value / 1e3) + " kB";
    case Unit::decimal: return fmt::format("{:.4f}", value);
    case Unit::scientific: return value == 0 ? "0" : fmt::format("{:.1e}", value);
    case Unit::percent: return fmt::format("{:.1f}%", 100 * value);
    case Unit::ratio: return three_digits(value) + "x";
    case Unit::seconds:
      if (value >= 1) return three_digits(value) + " s";
      return value >= 1e-3 ? three_digits(value * 1e3) + " ms" : three_digits(value * 1e6) + " us";
    case Unit::flop_rate:
      return value >= 1e12 ? three_digits(value / 1e12) + " TFLOP/s" : three_digits(value / 1e9) + " GFLOP/s";
    case Unit::byte_rate:
      return value >= 1e9 ? three_digits(value / 1e9) + " GB/s" : three_digits(value / 1e6) + " MB/s";
    default: return fmt::format("{}", value);
  }
}

std::string text_of(const Cell& cell, Unit unit) {
  if (const auto* number = std::get_if<double>(&cell)) return text_of(*number, unit);
  return cell.index() == 0 ? "" : std::get<std::string>(cell);
}

/// Numbers align right and text left. A column without a heading or without any entry is left out.
void print(const Table& table) {
  std::vector<std::string> lines(1 + std::min(table.rows.size(), table.rows_in_text));
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    std::vector<std::string> cells{column.heading};
    for (std::size_t row = 1; row < lines.size(); ++row) cells.push_back(text_of(table.rows[row - 1][i], column.unit));
    if (column.heading.empty() || std::all_of(cells.begin() + 1, cells.end(), std::mem_fn(&std::string::empty)))
      continue;

    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t row = 0; row < lines.size(); ++row) {
      lines[row] += column.unit == Unit::text ? fmt::format("{:<{}}  ", cells[row], width)
                                              : fmt::format("{:>{}}  ", cells[row], width);
    }
  }
  if (!table.title.empty()) fmt::print("{}\n", table.title);
  for (const std::string& line : lines) fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  if (table.rows.size() > table.rows_in_text) fmt::print("and {} more\n", table.rows.size() - table.rows_in_text);
}

nlohmann::ordered_json json_of(const Cell& cell, Unit unit) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  const auto* number = std::get_if<double>(&cell);
  if (number == nullptr) return nullptr;
  if (unit == Unit::count) return std::llround(*number);
  return *number;
}

}  // namespace

void Report::print_text() const {
  bool printed = false;
  const auto separate = [&] {
    if (std::exchange(printed, true)) fmt::print("\n");
  };
  for (const auto& [key, label, value] : properties) {
    if (label.empty()) continue;
    fmt::print("{:<16}{}\n", label, value);
    printed = true;
  }
  for (const Table& table : tables) {
    separate();
    print(table);
  }
  if (!notes.empty()) separate();
  for (const std::string& note : notes) fmt::print("{}\n", note);
}

void Report::print_json() const {
  nlohmann::ordered_json document{{"format", json_format_version}};
  for (const auto& [key, label, value] : properties) document[key] = value;
  for (const Table& table : tables) {
    for (const auto& row : table.rows) {
      nlohmann::ordered_json& object = document[table.key].emplace_back();
      for (std::size_t i = 0; i < row.size(); ++i)
        object[table.columns[i].key] = json_of(row[i], table.columns[i].unit);
    }
  }
  if (!notes.empty()) document["notes"] = notes;
  fmt::print("{}\n", document.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace tierdnn::tools
