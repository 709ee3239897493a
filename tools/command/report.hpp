/// @file
/// A command's results, which print as aligned text or as JSON.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace tierdnn::tools {

/// How a number reads in text. JSON always has it plain: in seconds, or as a fraction of 1.
enum class Unit { text, count, average, decimal, scientific, percent, seconds, ratio, bytes, flop_rate, byte_rate };

/// Nothing shows as a blank, and as null.
using Cell = std::variant<std::monostate, std::string, double>;

struct Column {
  std::string key, heading;
  Unit unit = Unit::text;
};

struct Table {
  std::string key;    ///< Tables that share a key share one JSON array.
  std::string title;  ///< Text only.
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  std::size_t rows_in_text = SIZE_MAX;  ///< JSON has them all.
};

struct Report {
  struct Fact {
    std::string key, label;  ///< Without a label it appears in JSON alone.
    std::string value;
  };

  std::vector<Fact> properties;
  std::deque<Table> tables;
  std::vector<std::string> notes;
  bool failed = false;
  int program_status = 0;  ///< Of a program that the command ran. Unless it is 0, it becomes the command's.

  void print_text() const;
  void print_json() const;
};

}  // namespace tierdnn::tools
