#pragma once

#include <stdint.h>

namespace tracer::runtime {

struct Range {
  uintptr_t begin;
  uintptr_t end;

  uintptr_t size() const { return end - begin; }
  bool contains(uintptr_t address) const { return address - begin < size(); }
};

} // namespace tracer::runtime
