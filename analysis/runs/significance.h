// Whether one set of measurements lies above another by more than chance.
#pragma once

#include <vector>

namespace tracer::analysis {

/// One for each run.
using Samples = std::vector<double>;

/// Without the lowest and the highest fifth, so that a disturbed run does no harm.
double trimmed_mean(Samples samples);

/// How likely `other` is to lie this far above `base` by chance alone. This is Yuen's test, one-sided:
/// Welch's t-test for trimmed means. Each needs at least two samples.
double chance_of_growth(const Samples& base, const Samples& other);

/// How likely Student's t is to exceed `t`.
double student_tail(double t, unsigned degrees_of_freedom);

} // namespace tracer::analysis
