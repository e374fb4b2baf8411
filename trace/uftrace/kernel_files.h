#pragma once

#include "trace/uftrace/side_records.h"

namespace tracer::trace::uftrace {

/// Adds what `uftrace record -k` and `-E` have recorded of the kernel, CPU by CPU.
void read_kernel_files(const Folder& folder, SideRecords& records);

} // namespace tracer::trace::uftrace
