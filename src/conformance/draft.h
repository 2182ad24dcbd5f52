#pragma once

#include <optional>
#include <vector>

#include "conformance/random.h"
#include "core/integers.h"
#include "ulna/builder.h"

namespace ulna::test {

/// A float may be off by absolute + relative * |expected| + of_largest * the largest |expected| of
/// any output. Integers must always be identical.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  double of_largest = 0;
};

/// The same stored values in another type, whatever the two quantisations say that they mean.
Tensor stored_as(const Tensor& tensor, const ElementType& element);

/// A random test case in the making: a graph, its inputs and its tolerance.
///
/// Real values are of the order of one, and weights keep them so. Quantised types span a few units,
/// so that a result uses most of its steps and saturates now and then.
class Draft : public Builder, public Random {
 public:
  using Random::Random;

  Tolerance tolerance;
  std::vector<Tensor> arguments;

  int64_t channels();
  int64_t width();
  /// An awkward shape of at most a few thousand elements.
  Shape any_shape(int rank);
  Shape any_shape() { return any_shape(static_cast<int>(integer(1, 5))); }
  /// Sets some lengths to one, and may drop leading axes.
  Shape broadcastable_to(Shape shape);

  /// A type that spans about `span` real units, if it is an integer.
  ElementType element_like(DType dtype, double span = 6);
  /// Mostly float32, int8 and uint8, and sometimes int16.
  ElementType activation();
  /// Any dtype but complex64, plain or quantised.
  ElementType any_element();
  /// Another quantisation for a quantised value.
  std::optional<ElementType> result_for(Value x, double span = 6);

  Tensor floats(const TensorType& type, double lowest, double highest);
  Tensor integers(const TensorType& type, IntegerRange range);
  /// Floats in [-2, 2], or any stored integers.
  Tensor noise(const ElementType& element, const Shape& shape);

  Value feed(Tensor tensor);
  Value feed(const ElementType& element, const Shape& shape) { return feed(noise(element, shape)); }
  Value feed_or_constant(Tensor tensor);
  void expose(Value value);

  /// The inputs of a sum of products: x, weights in which `channel_axis` counts the outputs, and
  /// usually a bias. Each sum has `depth` products.
  std::vector<Value> weigh(Value x, const Shape& weight_shape, int channel_axis, int64_t depth,
                           bool constant_weights = true);

  /// Usually a clamp such as follows a layer.
  Value activate(Value x);

 private:
  Tensor quantized_weights(DType x, const Shape& shape, int channel_axis, double reach);
};

/// A kind of test case.
struct Family {
  const char* name;
  int cases;  ///< How many run by default.
  void (*make)(Draft&);
};

std::vector<Family> product_families();
std::vector<Family> single_node_families();
std::vector<Family> transformer_families();
std::vector<Family> network_families();
std::vector<Family> recurrent_families();
/// Those of every function above.
std::vector<Family> all_families();

}  // namespace ulna::test
