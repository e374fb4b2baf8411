#include "analysis/runs/significance.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace tracer::analysis {
namespace {

struct Trimmed {
  double mean;
  double squared_error; ///< Of that mean.
  double degrees_of_freedom;
};

Trimmed trim_samples(Samples samples) {
  std::ranges::sort(samples);
  const auto cut = std::ssize(samples) / 5;
  const auto first = samples.begin() + cut;
  const auto last = samples.end() - cut;
  const auto kept = static_cast<double>(last - first);
  const double mean = std::accumulate(first, last, 0.0) / kept;

  // The error follows from the winsorised samples: those that were cut count as the nearest that wasn't.
  std::fill(samples.begin(), first, *first);
  std::fill(last, samples.end(), last[-1]);
  const double centre =
      std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
  double squares = 0;
  for (const double sample : samples) squares += (sample - centre) * (sample - centre);
  return {mean, squares / (kept * std::max(kept - 1, 1.0)), kept - 1};
}

} // namespace

double trimmed_mean(Samples samples) { return trim_samples(std::move(samples)).mean; }

double chance_of_growth(const Samples& base, const Samples& other) {
  const Trimmed a = trim_samples(base);
  const Trimmed b = trim_samples(other);
  const double squared_error = a.squared_error + b.squared_error;
  if (squared_error == 0) return b.mean > a.mean ? 0 : 1;
  const double freedom = squared_error * squared_error /
                         (a.squared_error * a.squared_error / a.degrees_of_freedom +
                          b.squared_error * b.squared_error / b.degrees_of_freedom);
  return student_tail((b.mean - a.mean) / std::sqrt(squared_error),
                      static_cast<unsigned>(std::lround(freedom)));
}

/// With whole degrees of freedom, the integral is a finite series in the angle's cosine.
double student_tail(double t, unsigned degrees_of_freedom) {
  const double angle = std::atan(t / std::sqrt(degrees_of_freedom));
  const double cosine = std::cos(angle);
  const bool is_odd = degrees_of_freedom % 2 == 1;
  double series = 0;
  double term = is_odd ? cosine : 1;
  for (unsigned power = is_odd; power + 2 <= degrees_of_freedom; power += 2) {
    series += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  series *= std::sin(angle);
  return (1 - (is_odd ? (angle + series) * 2 / std::numbers::pi : series)) / 2;
}

} // namespace tracer::analysis
