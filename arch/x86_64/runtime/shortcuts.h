// The word in front of each `abi::CaptureProgram` says which of its halves the assembly can run by itself.
// Assembly includes this file too.
#pragma once

#define TRACER_PROGRAM_SHORTCUTS (-4)
#define TRACER_COPIES_ARGUMENTS 1
#define TRACER_COPIES_RESULT 2
