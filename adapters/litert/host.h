// The interpreter's graph in Ulna's terms. The functions throw Error for what Ulna lacks.
#pragma once

#include <vector>

#include "formats/tflite/subgraph.h"
#include "graph/tracer.h"
#include "litert/abi.h"

namespace ulna::litert {

using Step = tflite::Subgraph::Step;

struct HostNode {
  abi::Node& node;
  const abi::Registration& registration;
};

/// The indices of the nodes, in the order in which they run.
std::vector<int> execution_plan(abi::Context& context);
HostNode host_node(abi::Context& context, int index);
/// The tensors that the application reads.
std::vector<int> graph_outputs(abi::Context& context);

/// Has one node with the `kernel` take the place of each connected run of `nodes`.
void replace_nodes(abi::Context& context, std::span<const int> nodes,
                   const abi::Registration& kernel, abi::Delegate& delegate);

std::string_view name_of(const abi::Tensor& tensor);
Shape shape_of(const abi::Tensor& tensor);
DType dtype_of(const abi::Tensor& tensor);
/// For a tensor that is not a constant.
ElementType element_of(const abi::Tensor& tensor, bool is_graph_output);
/// The elements mostly stay in the interpreter's model, which outlives its nodes.
Tensor constant_of(const abi::Tensor& tensor);

void resize(abi::Context& context, abi::Tensor& tensor, const Shape& shape);
/// Tells the interpreter that only a run gives the tensor its shape.
void make_dynamic(abi::Tensor& tensor);

/// The options of the built-in operator with this name.
tflite::Options read_builtin_options(std::string_view name, const void* builtin_data,
                                     int input_rank);

/// For a trace that only finds shapes. It throws Undecidable where one depends on data.
class WithoutData final : public Tracer {
 public:
  Tensor decide(Value /*value*/) override { throw Undecidable(); }
};

}  // namespace ulna::litert
