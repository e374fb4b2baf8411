// Finds the files that come with the tool, in a build folder or wherever the installed tree has been moved.
#pragma once

#include <string>

namespace tracer::recorder {

/// The absolute path of this executable.
std::string own_executable();

/// The folder lib/tracer, which holds the runtimes. Where it should be, if it is missing.
std::string own_library_folder();

} // namespace tracer::recorder
