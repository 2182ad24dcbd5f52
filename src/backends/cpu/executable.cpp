#include "backends/cpu/executable.h"

#include <cstring>

#include "backends/cpu/bands.h"
#include "core/text.h"
#include "runtime/thread_pool.h"

namespace ulna::cpu {
namespace {

/// The run's table of addresses, which starts its scratch memory: zero for constants, the arena,
/// then the inputs and the outputs.
constexpr size_t absolute_base = 0;
constexpr size_t arena_base = 1;
constexpr size_t first_port_base = 2;

struct PreparedCall {
  const Layer* layer;
  Range rows;
  int part;
  int parts;
  size_t first_address;  ///< Of its inputs; the outputs follow.
};

/// Tasks that may run at once. Each thread has an area of the arena for its rings and scratch
/// memory.
struct Job {
  size_t first_task = 0;
  int tasks = 0;
  size_t scratch_offset = 0;
  size_t thread_step = 0;
  bool by_channels = false;
};

/// An output that is a view, or that another output already holds.
struct FinalCopy {
  Address from;
  size_t output;
  size_t bytes;
};

struct CallList final : Executable {
  size_t scratch_bytes() const override { return table_bytes + arena_bytes; }
  std::vector<ScratchBlock> scratch_blocks() const override { return arena_blocks; }

  void run(const Buffers& buffers) const override {
    auto* const bases = reinterpret_cast<uintptr_t*>(buffers.scratch);
    std::byte* const arena = buffers.scratch + table_bytes;
    bases[absolute_base] = 0;
    bases[arena_base] = reinterpret_cast<uintptr_t>(arena);
    uintptr_t* port = bases + first_port_base;
    for (const std::byte* input : buffers.inputs) *port++ = reinterpret_cast<uintptr_t>(input);
    for (const std::byte* output : buffers.outputs) *port++ = reinterpret_cast<uintptr_t>(output);

    const CpuClaim claim(is_long);
    for (const Job& job : jobs) {
      if (is_long) buffers.checkpoint();
      const auto run_task = [&](int task, int thread) {
        Call call{.by_channels = job.by_channels,
                  .thread = thread,
                  .scratch = arena + job.scratch_offset + thread * job.thread_step,
                  .bases = bases};
        const size_t index = job.first_task + task;
        for (size_t next = task_starts[index]; next < task_starts[index + 1]; ++next) {
          run_call(calls[next], call, buffers.profiler);
        }
      };
      job.tasks == 1 ? run_task(0, 0) : parallel_for(job.tasks, threads, run_task);
    }
    for (const FinalCopy& copy : final_copies) {
      const Call call{.inputs = &copy.from, .bases = bases};
      std::memcpy(buffers.outputs[copy.output], call.input(0), copy.bytes);
    }
  }

  void run_call(const PreparedCall& prepared, Call& call, Profiler* profiler) const {
    const Layer& layer = *prepared.layer;
    call.rows = prepared.rows;
    call.part = prepared.part;
    call.parts = prepared.parts;
    call.inputs = &addresses[prepared.first_address];
    call.outputs = call.inputs + layer.inputs.size();
    try {
      run_step(profiler, layer.step, call.thread, [&] { layer.run(call); });
    } catch (const Error& error) {
      fail("{}: {}", describe_node(layer.step.primitive, layer.step.origin), error.what());
    }
  }

  LoweredGraph lowered;  // Its graph keeps the constants alive, so that other plans find them.
  std::vector<Tensor> constants;
  std::vector<Job> jobs;
  std::vector<size_t> task_starts = {0};
  std::vector<PreparedCall> calls;
  std::vector<Address> addresses;
  std::vector<FinalCopy> final_copies;
  int threads = 1;
  size_t table_bytes = 0;
  size_t arena_bytes = 0;
  std::vector<ScratchBlock> arena_blocks;
  bool is_long = false;  // Whether it is worth stopping midway, and counting as a busy CPU.
};

/// Fills in a CallList from its layers.
class Assembler {
 public:
  Assembler(CallList& list, const Target& target, const CompileOptions& options)
      : list_(list),
        planner_(options.planner),
        graph_(list.lowered.graph),
        flow_(list.lowered),
        chains_(choose_chains(flow_, target, options.optimize)),
        owners_(graph_.value_count()),
        largest_kept_area_(2 * target.l2_bytes) {}

  void assemble() {
    for (const Chain& chain : chains_) {
      schedules_.push_back(schedule_chain(flow_, chain));
      areas_.push_back(lay_out_thread_area(chain, schedules_.back()));
      if (chain.tasks > 1 && areas_.back().bytes <= largest_kept_area_)
        kept_area_ = std::max(kept_area_, areas_.back().bytes);
    }
    list_.is_long = is_long();
    bind_ports();
    lay_out_arena();
    for (size_t index = 0; index < chains_.size(); ++index) add_job(index);
    for (size_t index = 0; const Port& output : graph_.outputs()) {
      const Address from = address_of(output.value, 0);
      const size_t bytes = graph_.type(output.value).bytes();
      if (from.base != output_base(index) && bytes > 0)
        list_.final_copies.push_back({from, index, bytes});
      ++index;
    }
  }

 private:
  const Home& home(Value value) const { return list_.lowered.homes[value.id]; }
  size_t output_base(size_t index) const {
    return first_port_base + graph_.inputs().size() + index;
  }

  /// A layer that may fail has no estimate, so its size stands in for one.
  bool is_long() const {
    constexpr double long_cycles = 100'000;
    double cycles = 0;
    for (const Dataflow::Vertex& vertex : flow_.vertices) {
      cycles += vertex.layer->cycles;
      if (!vertex.layer->may_fail) continue;
      for (const Operand& input : vertex.layer->inputs) cycles += graph_.type(input.value).bytes();
    }
    return cycles > long_cycles;
  }

  /// Holds the ring of each layer, and then the scratch memory that they share.
  ArenaLayout lay_out_thread_area(const Chain& chain, const ChainSchedule& schedule) const {
    std::vector<Block> blocks;
    size_t scratch = 0;
    for (int position = chain.first; position <= chain.last; ++position) {
      const Dataflow::Vertex& vertex = flow_.vertices[position];
      const Ring& ring = schedule.rings[position - chain.first];
      const size_t bytes = chain.exports(vertex) ? 0 : ring.rows * vertex.row_bytes();
      blocks.push_back(ring.carries_rows ? Block{bytes, chain.first, chain.last}
                                         : Block{bytes, position, vertex.last_reader});
      scratch = std::max(scratch, vertex.layer->scratch_bytes);
    }
    blocks.push_back({scratch, chain.first, chain.last});
    return chain.first == chain.last ? ArenaLayout{{0, 0}, scratch} : planner_(blocks);
  }

  /// A layer writes straight into the output that is its whole result.
  void bind_ports() {
    for (size_t base = first_port_base; const Port& input : graph_.inputs())
      owners_[input.value.id] = Address{base++};
    for (size_t index = 0; const Port& output : graph_.outputs()) {
      const Value owner = home(output.value).owner;
      const bool is_whole = graph_.type(owner).bytes() == graph_.type(output.value).bytes();
      if (is_whole && graph_.producer(owner) && !owners_[owner.id])
        owners_[owner.id] = Address{output_base(index)};
      ++index;
    }
    list_.table_bytes =
        round_up(output_base(graph_.outputs().size()) * sizeof(uintptr_t), buffer_alignment);
  }

  void lay_out_arena() {
    const auto steps = static_cast<int>(chains_.size());
    std::vector<Block> blocks;
    std::vector<int> block_of(graph_.value_count(), -1);
    const auto keep_until = [&](Value value, int step) {
      if (const int block = block_of[home(value).owner.id]; block >= 0) blocks[block].last = step;
    };
    blocks.reserve(steps + flow_.vertices.size());
    int widest = 1;
    for (int step = 0; step < steps; ++step) {
      const int threads = std::min(chains_[step].tasks, list_.threads);
      const bool is_kept = areas_[step].bytes <= kept_area_;
      if (is_kept) widest = std::max(widest, threads);
      blocks.push_back({is_kept ? 0 : areas_[step].bytes * threads, step, step});
    }
    if (steps > 0) blocks.push_back({kept_area_ * widest, 0, steps - 1});
    for (int step = 0; step < steps; ++step) {
      for (int position = chains_[step].first; position <= chains_[step].last; ++position) {
        const Dataflow::Vertex& vertex = flow_.vertices[position];
        for (const Operand& input : vertex.layer->inputs) keep_until(input.value, step);
        for (const Value output : vertex.layer->outputs) {
          if (owners_[output.id] || !chains_[step].exports(vertex)) continue;
          block_of[output.id] = static_cast<int>(blocks.size());
          blocks.push_back({graph_.type(output).bytes(), step, step});
        }
      }
    }
    for (const Port& output : graph_.outputs()) keep_until(output.value, steps);

    arena_ = planner_(blocks);
    list_.arena_bytes = arena_.bytes;
    list_.arena_blocks.reserve(blocks.size());
    for (size_t index = 0; const Block& block : blocks) {
      list_.arena_blocks.push_back({list_.table_bytes + arena_.offsets[index++], block.bytes,
                                    block.first, block.last,
                                    flow_.vertices[chains_[block.first].last].layer->step.origin});
    }
    for (size_t id = 0; id < block_of.size(); ++id) {
      if (block_of[id] >= 0) owners_[id] = Address{arena_base, arena_.offsets[block_of[id]]};
    }
  }

  /// Of a value that is kept whole, divided into `rows`.
  Address address_of(Value value, int64_t rows) {
    const auto [owner, offset] = home(value);
    if (!owners_[owner.id]) {
      const Tensor& kept = list_.constants.emplace_back(graph_.constant(owner)->value());
      owners_[owner.id] = Address{absolute_base, reinterpret_cast<uintptr_t>(kept.bytes())};
    }
    Address address = owners_[owner.id].value();
    address.offset += offset;
    address.row_bytes = rows == 0 ? 0 : graph_.type(value).bytes() / rows;
    return address;
  }

  void add_job(size_t index) {
    const Chain& chain = chains_[index];
    const ArenaLayout& area = areas_[index];
    const bool is_kept = area.bytes <= kept_area_;
    const size_t area_offset = arena_.offsets[is_kept ? chains_.size() : index];
    const size_t thread_step = is_kept ? kept_area_ : area.bytes;
    list_.jobs.push_back({list_.task_starts.size() - 1, chain.tasks,
                          area_offset + area.offsets.back(), thread_step,
                          chain.split == Split::channels});
    for (const std::vector<Slice>& slices : schedules_[index].tasks) {
      std::vector<Slice> band_starts(chain.last - chain.first + 1, {.band = -1});
      const auto locate = [&](int producer, Value value, int64_t rows) {
        if (producer < chain.first || chain.exports(flow_.vertices[producer]))
          return address_of(value, rows);
        const int member = producer - chain.first;
        const Ring& ring = schedules_[index].rings[member];
        const size_t row_bytes = flow_.vertices[producer].row_bytes();
        const size_t top = area_offset + area.offsets[member];
        if (ring.carries_rows) return Address{arena_base, top, thread_step, row_bytes, ring.rows};
        return Address{arena_base, top - band_starts[member].rows.begin * row_bytes, thread_step,
                       row_bytes};
      };
      for (const Slice& slice : slices) {
        const Dataflow::Vertex& vertex = flow_.vertices[slice.position];
        const Layer& layer = *vertex.layer;
        Slice& start = band_starts[slice.position - chain.first];
        if (start.band != slice.band) start = slice;
        list_.calls.push_back(
            {&layer, slice.rows, slice.part, slice.parts, list_.addresses.size()});
        for (size_t i = 0; i < layer.inputs.size(); ++i) {
          list_.addresses.push_back(
              locate(vertex.inputs[i].producer, layer.inputs[i].value, layer.inputs[i].rows));
        }
        for (const Value output : layer.outputs)
          list_.addresses.push_back(locate(slice.position, output, layer.rows));
      }
      list_.task_starts.push_back(list_.calls.size());
    }
  }

  CallList& list_;
  const MemoryPlanner& planner_;
  const Graph& graph_;
  Dataflow flow_;
  std::vector<Chain> chains_;
  std::vector<ChainSchedule> schedules_;  // These two are by chain.
  std::vector<ArenaLayout> areas_;
  ArenaLayout arena_;
  std::vector<std::optional<Address>> owners_;  // By value id.
  // Memory that another core used last is slow to write, so each thread keeps an area of this size
  // throughout. A chain that needs more than a cache holds has areas of its own.
  size_t kept_area_ = 0;
  size_t largest_kept_area_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(LoweredGraph lowered, const Target& target,
                                            const CompileOptions& options) {
  auto list = std::make_unique<CallList>();
  list->lowered = std::move(lowered);
  list->threads = options.threads;
  Assembler(*list, target, options).assemble();
  return list;
}

}  // namespace ulna::cpu
