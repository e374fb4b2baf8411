// The two languages behind `demangle`. Only binary includes this.
#pragma once

#include "binary/demangle.h"

#include <functional>
#include <optional>

namespace tracer::binary {

std::optional<std::string> demangle_cxx(const std::string& symbol, Demangle style);
std::optional<std::string> demangle_rust(const std::string& symbol, Demangle style);

/// How libiberty hands over its output.
using TextSink = void (*)(const char* text, size_t length, void* context);

/// Runs one of libiberty's printers, which returns zero on failure, and stops it if it prints too much: back
/// references let a short symbol stand for terabytes. `print` must own nothing, as it may be jumped out of.
std::optional<std::string> collect_text(const std::function<int(TextSink, void* context)>& print);

} // namespace tracer::binary
