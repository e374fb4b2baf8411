// libtracefs, whose header is not ready for C++.
#pragma once

// Version 1.6 passes an int for an enum, in an inline function that we don't call.
int tracefs_hist_command(struct tracefs_instance*, struct tracefs_hist*, int);

extern "C" {
#include <tracefs.h>
}

#include <memory>
#include <string>
#include <vector>

namespace tracer::recorder {

/// Frees one of the library's lists, which may be null.
inline std::vector<std::string> take_tracefs_list(char** list) {
  const std::unique_ptr<char*, void (*)(char**)> owner(list, tracefs_list_free);
  std::vector<std::string> words;
  for (; list && *list; list++) words.emplace_back(*list);
  return words;
}

} // namespace tracer::recorder
