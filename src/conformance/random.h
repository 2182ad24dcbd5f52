#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace ulna::test {

/// Seeded numbers that are the same with every standard library. The generator is SplitMix64.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// Both ends are included.
  int64_t integer(int64_t lowest, int64_t highest) {
    return lowest + static_cast<int64_t>(bits() % static_cast<uint64_t>(highest - lowest + 1));
  }
  int index(int64_t count) { return static_cast<int>(integer(0, count - 1)); }
  double real(double lowest, double highest) {
    return lowest + (highest - lowest) * static_cast<double>(bits() >> 11) * 0x1p-53;
  }
  bool one_in(int64_t count) { return index(count) == 0; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[index(std::ssize(choices))];
  }
  /// Any enumerator from `first` to `last`.
  template <class Enum>
  Enum between(Enum first, Enum last) {
    return static_cast<Enum>(integer(static_cast<int64_t>(first), static_cast<int64_t>(last)));
  }

 private:
  uint64_t state_;
};

}  // namespace ulna::test
