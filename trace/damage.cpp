#include "trace/damage.h"

#include <fmt/format.h>

namespace tracer::trace {

void Damage::add(uint64_t offset, uint64_t size, std::string lost) {
  if (places_.try_emplace(offset, Place{size, std::move(lost)}).second) bytes_ += size;
}

std::vector<std::string> Damage::sentences() const {
  constexpr size_t most_listed = 5;
  std::vector<std::string> lines;
  for (const auto& [offset, place] : places_) {
    if (lines.size() == most_listed) {
      lines.push_back(
          fmt::format("{} more places are damaged, {} bytes in all", places_.size() - most_listed, bytes_));
      break;
    }
    lines.push_back(fmt::format("{} bytes at offset {} are damaged: {}", place.size, offset, place.lost));
  }
  return lines;
}

} // namespace tracer::trace
