// A network of Arm NN's layers. A .armnn file holds one, and so does the C++ adapter's INetwork,
// for which libulna.so exports these functions. All of them throw Error.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "armnn/Descriptors.hpp"
#include "core/memory.h"
#include "graph/source.h"

namespace ulna::armnn {

// Where both have a name, such as TensorInfo, Ulna's hides Arm NN's.
using namespace ::armnn;
using Info = ::armnn::TensorInfo;

/// What an input slot reads.
struct Connection {
  size_t layer = 0;
  size_t slot = 0;
  std::optional<Info> view{};  ///< Gives the same bytes another shape or quantisation.
};

/// A tensor that is part of a layer.
struct Weights {
  Info info;
  std::optional<Constant> value{};  ///< `check` does without it.
};

/// The places of an LSTM's weights. Each run is for the input, forget, cell and output gates,
/// except that the cell gate has no peephole.
namespace lstm {
inline constexpr size_t input = 0, recurrent = 4, peephole = 8, bias = 11, projection = 15,
                        projection_bias = 16, norm = 17, count = 21;
}

struct Layer {
  LayerType type{};
  std::string name{};
  /// Of the struct that goes with the type; null if it has none.
  std::shared_ptr<const BaseDescriptor> descriptor{};
  std::vector<Connection> inputs{};
  std::vector<Info> outputs{};
  /// In the order of the parameters of its Add...Layer function.
  std::vector<std::optional<Weights>> weights{};
  int binding = 0;                        ///< Of an Input or Output.
  std::shared_ptr<const Source> model{};  ///< What a PreCompiled layer runs.
};

/// The layers may come in any order. That of the Input and Output layers is the model's.
using Network = std::vector<Layer>;

template <class Descriptor>
std::unique_ptr<BaseDescriptor> boxed(const Descriptor& descriptor) {
  return std::unique_ptr<BaseDescriptor>(new Descriptor(descriptor));
}

ULNA_API ElementType element_of(const Info& info);
/// With `dynamic_length` where a length is not specified.
ULNA_API Shape shape_of(const TensorShape& shape);
/// Every length must be specified.
ULNA_API TensorType type_of(const Info& info);
ULNA_API TensorShape tensor_shape(const Shape& shape);
/// Throws Error for a type that Arm NN does not have.
ULNA_API Info info_of(const TensorType& type);

/// As in `Softmax #3 "scores"`. The nodes that come from a layer carry this.
ULNA_API std::string label_of(const Layer& layer, size_t index);
/// The indices of all layers, with each after those that it reads.
ULNA_API std::vector<size_t> sorted(const Network& network);
/// The same for the Input and Output layers, and those that an output depends on.
ULNA_API std::vector<size_t> needed_layers(const Network& network);

/// Checks each layer that an output depends on, and fills in the shapes that are not specified.
ULNA_API void infer_shapes(Network& network);
/// Checks one layer for these inputs, and returns the shapes of its outputs.
ULNA_API std::vector<Shape> check(const Layer& layer, std::span<const Info> inputs);
ULNA_API std::unique_ptr<Source> source_of(Network network);

/// A model as one PreCompiled layer, with a shape for each input. Binding ids are positions.
ULNA_API Network wrap(const std::shared_ptr<const Source>& model, std::span<const Shape> shapes);
/// The same in ordinary layers. The Error names the operators that have none.
ULNA_API Network raise(const Source& model, std::span<const Shape> shapes);

/// Whether these bytes start as a .armnn file does. Arm NN's own files have no identifier.
ULNA_API bool recognizes(std::span<const std::byte> bytes);
/// Gives old files today's layers: weights as inputs, and the present depthwise layout.
ULNA_API Network read(const SharedBytes& file);
ULNA_API std::vector<std::byte> write(const Network& network);

}  // namespace ulna::armnn
