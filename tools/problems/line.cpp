#include "tools/problems/line.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>

#include <fmt/ranges.h>

#include "tools/common/bad_input.hpp"

namespace tierdnn::tools {
namespace {

template <class Number>
Number parse(const std::string& key, const std::string& text, const char* expected) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc::result_out_of_range) reject("{}: '{}' is out of range", key, text);
  if (error != std::errc{} || stop != end) reject("{}: '{}' is not {}", key, text, expected);
  return value;
}

int position_among(const std::vector<std::string>& words, const std::string& key, const std::string& given) {
  const auto found = std::ranges::find(words, given);
  if (found == words.end()) reject("{} is '{}', but must be one of {}", key, given, fmt::join(words, ", "));
  return static_cast<int>(found - words.begin());
}

}  // namespace

Line::Line(const std::string& text) {
  std::istringstream words(text.substr(0, text.find('|')));  // A line of a trace goes on after the bar.
  if (!(words >> operation_)) reject("the problem is empty; try \"conv_forward x=2,8,16,16 k=8 r=3,3\"");
  for (std::string word; words >> word;) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == word.size()) {
      reject("'{}' is not key=value; an option has no spaces in it", word);
    }
    const std::string key = word.substr(0, equals);
    if (!options_.emplace(key, word.substr(equals + 1)).second) reject("{} is given twice", key);
  }
}

bool Line::has(const std::string& key) const {
  asked_.insert(key);
  return options_.contains(key);
}

std::string Line::text_of(const std::string& key) const {
  if (!has(key)) reject("{} needs {}=...", operation_, key);
  return options_.at(key);
}

int Line::integer(const std::string& key, std::optional<int> fallback) const {
  return fallback && !has(key) ? *fallback : parse<int>(key, text_of(key), "a whole number");
}

bool Line::flag(const std::string& key) const { return word(key, {"0", "1"}, "0") == "1"; }

double Line::number(const std::string& key, std::optional<double> fallback) const {
  return fallback && !has(key) ? *fallback : parse<double>(key, text_of(key), "a number");
}

std::string Line::word(const std::string& key, const std::vector<std::string>& words, const char* fallback) const {
  return words[position(key, words, fallback)];
}

int Line::position(const std::string& key, const std::vector<std::string>& words, const char* fallback) const {
  return position_among(words, key, fallback != nullptr && !has(key) ? fallback : text_of(key));
}

std::vector<int> Line::choices(const std::string& key, const std::vector<std::string>& words) const {
  std::vector<int> positions;
  std::istringstream items(text_of(key));
  for (std::string item; std::getline(items, item, ',');) positions.push_back(position_among(words, key, item));
  return positions;
}

Dims Line::integers(const std::string& key) const {
  Dims values;
  std::istringstream items(text_of(key));
  for (std::string item; std::getline(items, item, ',');) values.push_back(parse<int>(key, item, "a whole number"));
  return values;
}

Dims Line::integers(const std::string& key, std::size_t count, std::optional<int> fallback) const {
  if (fallback && !has(key)) return Dims(count, *fallback);
  Dims values = integers(key);
  if (values.size() != count) reject("{}={} should have {} numbers, one for each axis", key, text_of(key), count);
  return values;
}

void Line::reject_unknown_options() const {
  std::vector<std::string> known;
  std::ranges::copy_if(asked_, std::back_inserter(known),
                       [](const std::string& key) { return key.find('.') == std::string::npos; });
  for (const auto& [key, value] : options_) {
    if (!asked_.contains(key))
      reject("{} has no option '{}' here; it takes {}", operation_, key, fmt::join(known, ", "));
  }
}

}  // namespace tierdnn::tools
