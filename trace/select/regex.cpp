#include "trace/select/regex.h"

#include <re2/re2.h>

namespace tracer::select {

struct Regex::Engine : RE2 {
  using RE2::RE2;
};

Regex::Regex(const std::string& text) : engine_(std::make_unique<Engine>(text, RE2::Quiet)) {}
Regex::~Regex() = default;

std::string Regex::error() const { return engine_->ok() ? "" : engine_->error(); }

bool Regex::is_found_in(std::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, *engine_);
}

} // namespace tracer::select
