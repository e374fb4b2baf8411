#include "libmcount/preload/seccomp.h"

#include "libmcount/front_end.h"
#include "libmcount/session.h"

#include <fcntl.h>

namespace tracer::runtime {
namespace {

bool are_filters_tried;

/// Zero if the kernel doesn't say.
uint32_t seccomp_filter_count() {
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
  if (failed(file)) return 0;
  const char* const label = "\nSeccomp_filters:\t";
  const char* expected = label;
  uint32_t count = 0;
  char text[256];
  for (long size = 0; (size = syscall(SYS_read, file, text, sizeof text)) > 0;)
    for (long i = 0; i < size; i++) {
      if (!*expected && text[i] != '\n')
        count = count * 10 + (text[i] - '0');
      else
        expected = text[i] == *expected ? expected + 1 : label + (text[i] == *label);
    }
  syscall(SYS_close, file);
  return count;
}

} // namespace

void count_seccomp_filters() {
  if (session->tried_filters) store(are_filters_tried, seccomp_filter_count() == session->tried_filters);
}

void expect_seccomp_filter() { store(are_filters_tried, false); }

bool front_end::has_only_tried_filters() { return load(are_filters_tried); }

} // namespace tracer::runtime
