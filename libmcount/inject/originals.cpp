#include "libmcount/inject/originals.h"

#include "abi/stand_ins.h"
#include "libmcount/front_end.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/text.h"

namespace tracer::runtime {
namespace {
TRACER_LASTING uintptr_t originals[abi::stand_in_count];
}

void front_end::set_original(uintptr_t stand_in, uintptr_t address) {
  if (stand_in < abi::stand_in_count) publish(originals[stand_in], address);
}

const int* front_end::find_errno() {
  auto* locate = reinterpret_cast<const int* (*)()>(find_original("__errno_location"));
  return locate ? locate() : nullptr;
}

void* find_original(const char* name) {
  for (uint32_t i = 0; i < abi::stand_in_count; i++)
    if (is_same_text(name, abi::stand_ins[i].name)) return reinterpret_cast<void*>(load(originals[i]));
  return nullptr;
}

void* find_next(const char* name) {
#ifdef __arm__
  if (is_same_text(name, "__gnu_Unwind_Find_exidx")) return reinterpret_cast<void*>(find_table_or_ours);
#else
  if (is_same_text(name, "_dl_find_object")) return reinterpret_cast<void*>(find_object_or_ours);
#endif
  return find_original(name);
}

} // namespace tracer::runtime
