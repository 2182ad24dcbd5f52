#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/partition.h"
#include "ulna/backend.h"
#include "ulna/model.h"

namespace ulna {

/// A graph rewritten and compiled for its backends, with its memory laid out. Threads share it.
class Plan {
 public:
  Plan(Graph graph, std::span<const NamedBackend> backends, const CompileOptions& options);

  std::span<const TensorType> input_types() const { return input_types_; }
  std::span<const TensorType> output_types() const { return output_types_; }
  size_t arena_bytes() const { return arena_bytes_; }

  /// `buffers.scratch` is the arena.
  void run(const Buffers& buffers) const;

  /// The nodes of loops' bodies come last.
  PlanSummary summary() const;

 private:
  /// Where a value lives during a run.
  struct Location {
    enum class Kind : uint8_t { nowhere, arena, input, output, constant };
    Kind kind = Kind::nowhere;
    size_t index = 0;  ///< An offset in the arena, or a position among its kind.
  };

  struct Part {
    std::unique_ptr<Executable> executable;
    std::vector<Location> inputs;
    std::vector<Location> outputs;
    size_t scratch_offset = 0;
  };

  /// An output that no part writes: an input, a constant, or another output again.
  struct Echo {
    Location source;
    size_t output = 0;
  };

  Location hold(const Constant& constant);
  std::vector<Location> locate_ports();
  void lay_out_arena(std::span<const Partition> partitions, std::vector<Location>& locations);
  const std::byte* source(const Location& location, const Buffers& buffers) const;
  static std::byte* destination(const Location& location, const Buffers& buffers);

  Graph graph_;  // Keeps the constants alive, so that plans for other shapes find them.
  std::vector<Placement> placements_;
  std::vector<TensorType> input_types_;
  std::vector<TensorType> output_types_;
  std::vector<Part> parts_;
  std::vector<Echo> echoes_;
  std::vector<Tensor> constants_;
  size_t address_table_offset_ = 0;
  size_t arena_bytes_ = 0;
};

}  // namespace ulna
