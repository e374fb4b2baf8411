#pragma once

#include "binary/values/signature.h"

#include <memory>

namespace tracer::values {

/// The signatures of one module's functions, from DWARF 4 or 5. A unit is read when it is first needed.
class DebugInfo {
public:
  /// `path` is the file that holds the DWARF: see `find_debug_file`. Fails if it can't be opened.
  DebugInfo(const std::string& path, binary::Machine machine);
  ~DebugInfo();

  /// Nothing if the function isn't described with its types. Those live as long as this does.
  std::optional<Signature> signature_of(const binary::Function& function);

private:
  class Session;
  std::unique_ptr<Session> session_;
};

} // namespace tracer::values
