#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/device_memory.h"
#include "runtime/partition.h"
#include "ulna/backend.h"
#include "ulna/model.h"

namespace ulna {

/// A graph rewritten and compiled for its backends, with its memory laid out. Threads share it.
class Plan {
 public:
  /// The backends and the options must outlive it.
  Plan(Graph graph, std::span<const NamedBackend> backends, const Options& options);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  std::span<const TensorType> input_types() const { return input_types_; }
  std::span<const TensorType> output_types() const { return output_types_; }
  size_t arena_bytes() const { return arena_bytes_; }

  /// `buffers.scratch` is the arena.
  void run(const Buffers& buffers) const { run_parts(buffers, any_imported_tensors()); }
  /// For a caller that has staged any imported tensors itself.
  void run_in_host_memory(const Buffers& buffers) const { run_parts(buffers, false); }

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
    const Backend* in_place = nullptr;  ///< Whose imported tensors it takes with no copy.
    const Plan* body = nullptr;         ///< Of a loop.
    std::vector<Location> inputs;
    std::vector<Location> outputs;
    size_t scratch_offset = 0;
  };

  /// An output that no part writes: an input, a constant, or another output again.
  struct Echo {
    Location source;
    size_t output = 0;
  };

  Part compile(const Partition& partition, std::span<const NamedBackend> backends,
               const Options& options) const;
  void run_parts(const Buffers& buffers, bool with_imports) const;
  std::vector<ScratchBlock> arena_blocks() const;
  Location hold(const Constant& constant);
  std::vector<Location> locate_ports();
  void lay_out_arena(std::span<const Partition> partitions, std::vector<Location>& locations,
                     const MemoryPlanner& planner);
  const std::byte* source(const Location& location, const Buffers& buffers) const;
  static std::byte* destination(const Location& location, const Buffers& buffers);

  Graph graph_;  // Keeps the constants alive, so that plans for other shapes find them.
  std::vector<Placement> placements_;
  std::vector<TensorType> input_types_;
  std::vector<TensorType> output_types_;
  std::vector<Part> parts_;
  std::vector<Echo> echoes_;
  std::vector<ScratchBlock> borders_;  // The values between parts, whose steps are the parts.
  std::vector<Tensor> constants_;
  size_t address_table_offset_ = 0;
  size_t arena_bytes_ = 0;
};

}  // namespace ulna
