// Completes the rules of -T, -A, -R and -P, once all options and the program are known.
#pragma once

#include "recorder/session/recording.h"

namespace tracer::cmds {

/// `-T f@arg1,retval` stands for `-A f@arg1 -R f@retval`. Fails if such a spec is not valid.
void take_values_from_triggers(recorder::RecordOptions& record);

/// Modules go by the names of their files, but the user knows the program by the name that started it.
void follow_link_to_program(recorder::RecordOptions& record, const std::string& path);

/// From debuginfod, and only for the modules that will be traced and lack what the rules need.
void download_debug_files(recorder::RecordOptions& record, const recorder::Program& program);

/// With no -P, the functions of -U can only be instrumented ones.
void hide_unpatched(recorder::RecordOptions& record);

} // namespace tracer::cmds
