// Held out: nothing in the tracer was tuned on it. Virtual calls through a scene of nested groups.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual double distance(double x, double y) const = 0;
};

struct Circle : Shape {
  double distance(double x, double y) const override { return std::hypot(x, y) - 1; }
};

struct Turned : Shape {
  double distance(double x, double y) const override {
    return 0.9 * inner->distance(x * std::cos(angle) - y * std::sin(angle),
                                 x * std::sin(angle) + y * std::cos(angle));
  }
  double angle = 0;
  std::unique_ptr<Shape> inner;
};

struct Group : Shape {
  double distance(double x, double y) const override {
    double nearest = INFINITY;
    for (const auto& member : members) nearest = std::fmin(nearest, member->distance(x += 0.5, y));
    return nearest;
  }
  std::vector<std::unique_ptr<Shape>> members;
};

static std::unique_ptr<Shape> scene(int depth) {
  if (depth == 0) return std::make_unique<Circle>();
  auto group = std::make_unique<Group>();
  for (int i = 0; i < 3; i++) {
    auto turned = std::make_unique<Turned>();
    turned->angle = i + depth;
    turned->inner = scene(depth - 1);
    group->members.push_back(std::move(turned));
  }
  return group;
}

int main(int /*argc*/, char** argv) {
  const auto root = scene(4);
  double sum = 0;
  for (long left = std::atol(argv[1]); left > 0; left--)
    sum += root->distance(1e-4 * static_cast<double>(left), 1);
  std::printf("%f\n", sum);
}
