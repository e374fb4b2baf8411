// Debug files from the servers in $DEBUGINFOD_URLS.
#pragma once

#include <optional>
#include <string>

namespace tracer::binary {

/// Whether there are servers to ask. A static build of tracer can't load the library for that.
bool has_debuginfod();

/// Where the debug file with this build id is in debuginfod's cache, after downloading it if need be.
/// `name` is for the line of progress.
std::optional<std::string> download_debug_file(const std::string& build_id, const std::string& name);

} // namespace tracer::binary
