#include "binary/clone_name.h"
#include "binary/demanglers.h"

#include <csetjmp>

namespace tracer::binary {
namespace {

/// The parsers recurse once for each character at worst, so this also bounds their stack.
constexpr size_t max_symbol_length = 16384;
constexpr size_t max_text_length = 65536;

struct Collector {
  std::string text;
  std::jmp_buf too_long{};
};

void collect(const char* text, size_t length, void* context) {
  auto& collector = *static_cast<Collector*>(context);
  // NOLINTNEXTLINE(cert-err52-cpp): an exception can't cross C code on ARM
  if (collector.text.size() + length > max_text_length) std::longjmp(collector.too_long, 1);
  collector.text.append(text, length);
}

bool run_printer(const std::function<int(TextSink, void*)>& print, Collector& collector) {
  if (setjmp(collector.too_long) != 0) return false; // NOLINT(cert-err52-cpp)
  return print(collect, &collector) != 0;
}

} // namespace

std::optional<std::string> collect_text(const std::function<int(TextSink, void*)>& print) {
  Collector collector;
  if (!run_printer(print, collector)) return std::nullopt;
  return std::move(collector.text);
}

std::string demangle(std::string_view symbol, Demangle style) {
  if (style == Demangle::none || symbol.size() > max_symbol_length) return std::string(symbol);

  // gcc names a file's constructor after its first symbol.
  constexpr std::string_view constructor = "_GLOBAL__sub_I_";
  const std::string prefix(symbol.starts_with(constructor) ? constructor : "");
  const std::string mangled(symbol.substr(prefix.size()));

  // Rust goes first, because its legacy names are valid C++ names too.
  std::optional<std::string> name;
  if (mangled.starts_with("_R") || mangled.starts_with("_ZN")) name = demangle_rust(mangled, style);
  if (!name && mangled.starts_with("_Z")) name = demangle_cxx(mangled, style);
  if (name && !name->empty()) return prefix + *name;
  const CloneName clone = parse_clone_name(symbol);
  if (style != Demangle::simple) return std::string(symbol);
  return std::string(without_time64(clone.is_whole() ? clone.function : symbol));
}

} // namespace tracer::binary
