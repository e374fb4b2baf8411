#include "libmcount/preload/mapped_files.h"

#include "libmcount/front_end.h"

namespace tracer::runtime {
namespace {

constexpr uint32_t capacity = 8 * sizeof(MappedFiles);
/// An entry is free while its end is zero. While only its beginning is, it is being written.
Range mapped_files[capacity];
uintptr_t entries_used;
/// One range around all that found no entry. Its beginning is inverted, so that both only grow from zero.
Range further_files;

void raise_to(uintptr_t& word, uintptr_t value) {
  for (uintptr_t seen; (seen = load(word)) < value;) swap_shared(word, seen, value);
}

} // namespace

void add_mapped_file(Range range) {
  for (uint32_t i = 0; i < capacity; i++) {
    if (!swap_shared(mapped_files[i].end, 0, range.end)) continue;
    store(mapped_files[i].begin, range.begin);
    return raise_to(entries_used, i + 1);
  }
  raise_to(further_files.begin, ~range.begin);
  raise_to(further_files.end, range.end);
}

MappedFiles mapped_files_within(Range range) {
  MappedFiles files = 0;
  for (uint32_t i = load(entries_used); i-- > 0;) {
    const uintptr_t end = load(mapped_files[i].end);
    order_accesses();
    files = 2 * files + (end && end <= range.end && range.contains(load(mapped_files[i].begin)));
  }
  return files;
}

void forget_mapped_files(MappedFiles files) {
  for (Range* file = mapped_files; files; files >>= 1, file++) {
    if (!(files & 1)) continue;
    store(file->begin, uintptr_t{0});
    publish(file->end, uintptr_t{0});
  }
}

bool front_end::may_be_in_file(uintptr_t address) {
  for (uint32_t i = load(entries_used); i-- > 0;)
    if (load(mapped_files[i].begin) <= address && address < load(mapped_files[i].end)) return true;
  return ~load(further_files.begin) <= address && address < load(further_files.end);
}

} // namespace tracer::runtime
