#include "recorder/modules/coverage.h"

#include "arch/backend.h"
#include "arch/common/linker_stubs.h"
#include "binary/demangle.h"
#include "binary/hooks.h"
#include "binary/other_symbols.h"
#include "trace/select/standard_library.h"

#include <algorithm>

namespace tracer::recorder {
namespace {

bool is_from_toolchain(const binary::Function& function) {
  constexpr std::string_view names[] = {
      "atexit",      "call_gmon_start",       "call_weak_fn",      "deregister_tm_clones",
      "frame_dummy", "init_have_lse_atomics", "register_tm_clones"};
  constexpr std::string_view thunks[] = {"_ZTh", "_ZTv", "_ZTc", "_ZTW"};
  // The global `new` and `delete`, and transactional clones, as in a static libstdc++.
  constexpr std::string_view runtime[] = {"_Znw", "_Zna", "_Zdl", "_Zda", "_ZGT"};
  const std::string_view name = function.name;
  const bool is_mangled = name.starts_with("_Z") || name.starts_with("_R");
  return function.is_fragment || (name.starts_with('_') && !is_mangled) || name.starts_with('.') ||
         std::ranges::count(names, name) || std::ranges::count(thunks, name.substr(0, 4)) ||
         std::ranges::count(runtime, name.substr(0, 4)) || select::is_standard_library(name);
}

/// Rust's `main` and standard library come compiled, and so do the crates that only that uses.
bool is_from_rust_toolchain(const binary::Function& function) {
  constexpr std::string_view crates[] = {"addr2line",  "adler",     "__rustc", "compiler_builtins",
                                         "gimli",      "hashbrown", "memchr",  "miniz_oxide",
                                         "object",     "panic_",    "rust_",   "rustc_demangle",
                                         "std_detect", "unwind"};
  const std::string name = binary::demangle(function.name, binary::Demangle::simple);
  const std::string_view path =
      std::string_view(name).substr(std::min(name.find_first_not_of("<&"), name.size()));
  return name == "main" ||
         std::ranges::any_of(crates, [&](std::string_view crate) { return path.starts_with(crate); });
}

} // namespace

ToolchainCode::ToolchainCode(const binary::ElfFile& file)
    : is_rust_(std::ranges::any_of(file.functions(), [](const binary::Function& function) {
        return function.name.ends_with("rust_begin_unwind");
      })) {}

bool ToolchainCode::contains(const binary::Function& function) const {
  return is_from_toolchain(function) || (is_rust_ && is_from_rust_toolchain(function));
}

std::optional<binary::Function> find_uninstrumented(const binary::ElfFile& file) {
  constexpr size_t most_samples = 128;
  constexpr uint64_t usual_prologue_size = 128;
  // A sanitizer's runtime has thousands of functions with ordinary names.
  // So has the C library.
  if (file.exports_symbol("__sanitizer_print_stack_trace") || file.is_static()) return std::nullopt;
  const auto isa = arch::InstructionSet::of(file);
  arch::CodeReader code(file, *isa);
  const ToolchainCode toolchain(file);
  const auto is_hook = [](std::string_view name) { return binary::hook_named(name).has_value(); };
  const auto lacks_hook = [&](const binary::Function& function) {
    const uint64_t end = function.address + std::min(function.size, usual_prologue_size);
    return !calls_by_name(code, {function.address, end}, is_hook) && !toolchain.contains(function) &&
           !arch::Backend(file).calls_hook(function);
  };
  const auto functions = file.functions();
  std::optional<std::unordered_set<std::string_view>> globals;
  for (size_t i = 0; i + 1 < functions.size(); i += 1 + functions.size() / most_samples) {
    if (!lacks_hook(functions[i]) || !lacks_hook(functions[i + 1])) continue;
    // The static functions of a static libstdc++ or libgcc have ordinary names.
    if (!globals) globals = binary::read_global_functions(file);
    for (const binary::Function& function : functions.subspan(i, 2))
      if (globals->contains(function.name)) return function;
  }
  return std::nullopt;
}

} // namespace tracer::recorder
