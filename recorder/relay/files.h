// What the desk needs to know of the board's files.
#pragma once

#include "recorder/remote/protocol.h"

namespace tracer::recorder::remote {

/// Finds it as a shell would. Fails if it is missing.
FileFacts find_program(const std::string& name);

FoundProcess describe_process(uint32_t pid);

std::vector<MappedCode> describe_mappings(uint32_t pid, const SharedMemory& memory);

/// Empty if it can't be read.
std::string read_piece(const Fd& file, uint64_t offset, size_t size);

} // namespace tracer::recorder::remote
