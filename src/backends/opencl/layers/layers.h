// A layer adds the launches of one fusion. Its refusal says why it cannot take a node, beyond what
// lower.cpp asks of every node.
#pragma once

#include "backends/opencl/layers/site.h"
#include "ulna/ops.h"

namespace ulna::opencl {

using Refusal = std::optional<std::string>;

/// Kernels count positions in 32 bits, with room to spare for tiles that overhang.
inline constexpr int64_t max_positions = (int64_t{1} << 30) - 1;

/// Why kernels cannot keep so many elements in one buffer.
Refusal size_refusal(const Target& target, DType dtype, double elements);

void add_product(const Site& site);
Refusal product_refusal(const Target& target, const Graph& graph, const Node& node);

void add_pool(const Site& site);
Refusal pool_refusal(const Target& target, const Graph& graph, const Node& node);
void add_resize(const Site& site);

/// Defines COMBINE, its IDENTITY in the OpenCL C type `total`, and MEAN.
void define_reduction(Kernel& kernel, ops::ReduceFn fn, std::string_view total);
void add_reduce(const Site& site);
Refusal reduce_refusal(const Target& target, const Graph& graph, const Node& node);
void add_arg_reduce(const Site& site);
void add_softmax(const Site& site);
Refusal softmax_refusal(const Target& target, const Graph& graph, const Node& node);
void add_normalize(const Site& site);

void add_elementwise(const Site& site);
void add_concat(const Site& site);
Refusal concat_refusal(const Target& target, const Graph& graph, const Node& node);
void add_pad(const Site& site);
void add_gather(const Site& site);

void add_recurrent(const Site& site);
Refusal recurrent_refusal(const Target& target, const Graph& graph, const Node& node);

/// Attention becomes two products and a softmax, whose epilogues scale and mask.
Graph expand_attention(Graph graph);
Refusal attention_refusal(const Target& target, const Graph& graph, const Node& node);

}  // namespace ulna::opencl
