#include "execution.h"

#include <cstdio>
#include <ctime>
#include <deque>
#include <numeric>

#include "armnn_reports.h"
#include "cli/files/file.h"
#include "cli/graphviz.h"
#include "cli/numbers.h"
#include "log.h"
#include "tensor_files.h"
#include "ulna/convert.h"
#include "ulna/scheduler.h"

namespace ulna::execute_network {
namespace {

using Clock = Profiler::Clock;
using Tensors = std::vector<Tensor>;
using Positions = std::vector<size_t>;

double milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

void print_moment(std::string_view event) {
  const auto now = std::chrono::system_clock::now();
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  const std::string_view date = std::ctime(&seconds);
  info("Inferences {} at: ({} ns) {}", event,
       std::chrono::nanoseconds(now.time_since_epoch()).count(), date.substr(0, date.find('\n')));
}

/// Where the named tensors are in the model's order; with no names, all of them.
Positions find_positions(std::span<const TensorInfo> tensors, const Strings& names,
                         std::string_view kind) {
  Positions positions(names.empty() ? tensors.size() : 0);
  std::iota(positions.begin(), positions.end(), 0);
  std::string known;
  for (const TensorInfo& tensor : tensors) append_item(known, format("{:?}", tensor.name));
  for (const std::string& name : names) {
    const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
    require(found != tensors.end(), "the model has no {} {:?}; it has {}", kind, name, known);
    require(std::ranges::count(names, name) == 1, "the {} {:?} is named twice", kind, name);
    positions.push_back(found - tensors.begin());
  }
  return positions;
}

/// How many sets the files make, of one for each tensor.
size_t count_sets(const Strings& files, size_t tensors, std::string_view kind) {
  if (files.empty()) return 1;
  require(tensors > 0 && files.size() % tensors == 0,
          "there must be the same number of files for each of the {} {}, but there are {} in all",
          tensors, kind, files.size());
  return files.size() / tensors;
}

void print_tensor_info(const TensorInfo& tensor, const Shape& shape) {
  std::string line = format("{}, {}, {}", tensor.name, adapters::shape_text(shape),
                            adapters::data_type_name({tensor.dtype, tensor.quantization}));
  if (const Quantization& quantization = tensor.quantization) {
    line += format(" Quantization Offset: {} Quantization scale{}: ", quantization.zero_point(),
                   quantization.per_channel() ? "s" : "");
    for (const float scale : quantization.scales())
      line += format("{:g}{}", scale, quantization.per_channel() ? ", " : "");
  }
  cli::print_line(line);
}

class Execution {
 public:
  explicit Execution(const Job& job) : job_(job), model_(load_model()) {
    inputs_ = find_positions(model_.inputs(), job.input_names, "input");
    require(inputs_.size() == model_.inputs().size(),
            "--input-name must name all {} inputs, but names {}", model_.inputs().size(),
            inputs_.size());
    outputs_ = find_positions(model_.outputs(), job.output_names, "output");
    if (job.output_names.empty() && !job.as_delegate) {  // Arm NN's own executor sorts them.
      std::ranges::sort(outputs_, {},
                        [&](size_t i) { return std::string_view(model_.outputs()[i].name); });
    }
    count_sets(job.output_files, outputs_.size(), "outputs");
    require(job.comparison_files.empty() || job.comparison_files.size() == outputs_.size(),
            "--compare-output needs a file for each of the {} outputs, but has {}", outputs_.size(),
            job.comparison_files.size());
    choose_shapes();
    read_inputs();
  }

  Outcome run() && {
    print_network_info();
    print_moment("began");
    if (job_.pool_size == 0) {
      run_in_turn();
    } else {
      run_in_pool();
    }
    print_moment("ended");
    if (job_.draw) draw(std::filesystem::path(job_.model).replace_extension("dot"));
    if (job_.profile_times || job_.profile_details) {
      std::puts(
          profile_
              .json(job_.profile_details ? model_.plan(shapes_).nodes : std::vector<PlannedNode>())
              .c_str());
    }
    return std::move(outcome_);
  }

  void serialize() const {
    const auto folder = std::filesystem::temp_directory_path() / "ArmNNSerializeNetwork";
    std::filesystem::create_directory(folder);
    const int64_t now = std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
    const std::string stem =
        format("{}/{}_{}", folder.string(), now / std::nano::den, now % std::nano::den);
    NamedShapes shapes;
    for (size_t i = 0; const TensorInfo& input : model_.inputs()) shapes[input.name] = shapes_[i++];
    ulna::convert(job_.model, stem + "_network.armnn", shapes);
    info("Wrote {}_network.armnn", stem);
    draw(stem + "_optimized_networkgraph.dot");
    info("Wrote {}_optimized_networkgraph.dot", stem);
  }

 private:
  Model load_model() {
    Options options = job_.engine;
    if (job_.print_layers || job_.write_layers) {
      options.debug.observer = [this](const NodeRun& run) { report_layer(run); };
    }
    const Clock::time_point start = Clock::now();
    Model model = load(job_.model, options);
    info("Optimization time: {:.2f} ms", milliseconds(Clock::now() - start));
    cli::print_line("");
    return model;
  }

  void choose_shapes() {
    const std::vector<Shape>& given = job_.input_shapes;
    require(given.empty() || given.size() == inputs_.size(),
            "--input-tensor-shape needs a shape for each of the {} inputs, but has {}",
            inputs_.size(), given.size());
    for (const TensorInfo& input : model_.inputs()) shapes_.push_back(input.default_shape);
    for (size_t i = 0; i < given.size(); ++i) shapes_[inputs_[i]] = given[i];
  }

  void read_inputs() {
    const Strings& files = job_.input_files;
    if (files.empty()) warn("without --input-tensor-data, the inputs are zeros");
    input_sets_.resize(count_sets(files, inputs_.size(), "inputs"));
    for (size_t set = 0; set < input_sets_.size(); ++set) {
      for (size_t i = 0; const TensorInfo& input : model_.inputs()) {
        const TensorType type{input.dtype, shapes_[i], input.quantization};
        type.validate();
        const size_t file =
            set * inputs_.size() + (std::ranges::find(inputs_, i++) - inputs_.begin());
        input_sets_[set].push_back(files.empty() ? zeros(type)
                                                 : read_input(files[file], type, job_.quantize));
      }
    }
  }

  static Tensor zeros(const TensorType& type) {
    Tensor tensor(type);
    std::fill_n(tensor.bytes(), type.bytes(), std::byte{0});
    return tensor;
  }

  const Tensors& inputs_of(int iteration) const {
    return input_sets_[iteration % input_sets_.size()];
  }

  void print_network_info() const {
    std::vector<TensorType> planned;
    try {
      planned = model_.plan(shapes_).outputs;
    } catch (const Error&) {
      // Data decides the shapes, or else the first run reports the same error.
      for (const TensorInfo& output : model_.outputs())
        planned.push_back({output.dtype, output.shape});
    }
    cli::print_line("===== Network Info =====");
    cli::print_line("Inputs in order:");
    for (const size_t i : inputs_) print_tensor_info(model_.inputs()[i], shapes_[i]);
    cli::print_line("Outputs in order:");
    for (const size_t i : outputs_) print_tensor_info(model_.outputs()[i], planned[i].shape);
    cli::print_line("");
  }

  void draw(const std::filesystem::path& path) const {
    require(path != job_.model, "the drawing would take the place of the model; rename {}",
            path.string());
    const std::string text =
        cli::to_graphviz(model_.inputs(), model_.outputs(), model_.plan(shapes_).nodes);
    about_file(path, [&] { write_file(path, text); });
  }

  void run_in_turn() {
    Session session = model_.session();
    for (int iteration = 0; iteration < job_.iterations; ++iteration) {
      layers_seen_ = 0;
      const Clock::time_point start = Clock::now();
      const Tensors outputs =
          session.run(inputs_of(iteration), job_.profile_times ? &profile_ : nullptr);
      const Clock::time_point end = Clock::now();
      if (job_.profile_times) profile_.finish_run(start, end);
      report(iteration, outputs, end - start);
    }
  }

  void run_in_pool() {
    const Clock::time_point start = Clock::now();
    Scheduler scheduler(job_.pool_size);
    std::deque<Future> pending;
    for (int iteration = 0; iteration < job_.iterations; ++iteration) {
      // Each worker has one more waiting, so that memory does not grow with the iterations.
      while (std::ssize(pending) < std::min(2 * job_.pool_size, job_.iterations - iteration)) {
        const int next = iteration + static_cast<int>(pending.size());
        pending.push_back(scheduler.submit(model_, {.inputs = inputs_of(next)}));
      }
      const RunResult& result = pending.front().wait();
      report(iteration, pending.front().get(), result.finished - result.started);
      pending.pop_front();
    }
    info("Overall Inference time: {:.2f} ms", milliseconds(Clock::now() - start));
  }

  void report(int iteration, const Tensors& outputs, Clock::duration time) {
    const double spent = milliseconds(time);
    info("Execution time: {:.2f} ms.", spent);
    outcome_.outputs.clear();
    for (size_t place = iteration * outputs_.size(); const size_t i : outputs_) {
      const std::string& name = model_.outputs()[i].name;
      const bool as_real = job_.dequantize && outputs[i].type().quantization;
      const Tensor& shown = outcome_.outputs.emplace_back(
          as_real ? cli::convert(outputs[i], {DType::float32}) : outputs[i]);
      if (!job_.output_files.empty()) {
        const std::string& file = job_.output_files[place++ % job_.output_files.size()];
        info("Writing output: {} of iteration: {} to file: '{}'", name, iteration + 1, file);
        write_output(file, name, shown);
      }
      if (job_.print_outputs) cli::print_line(output_line(name, shown));
    }
    info("Inference time: {:.2f} ms", spent);
    cli::print_line("");
    if (job_.threshold_ms == 0) return;
    info("Threshold time: {:.2f} ms", job_.threshold_ms);
    info("Threshold time - Inference time: {:.2f} ms", job_.threshold_ms - spent);
    outcome_.too_slow |= spent > job_.threshold_ms;
  }

  void report_layer(const NodeRun& run) {
    const size_t guid = layers_seen_++;
    for (size_t slot = 0; slot < run.outputs.size(); ++slot) {
      const std::string record =
          adapters::debug_record(run.outputs[slot], run.node.describe(), slot, guid);
      if (job_.print_layers) cli::print_line(record);
      if (job_.write_layers) adapters::save_debug_record(record, run.node.op.name(), slot, guid);
    }
  }

  const Job& job_;
  size_t layers_seen_ = 0;
  Model model_;
  Positions inputs_;  // These two are in the order of the command line.
  Positions outputs_;
  std::vector<Shape> shapes_;
  std::vector<Tensors> input_sets_;
  adapters::InferenceProfile profile_;
  Outcome outcome_;
};

}  // namespace

Outcome execute(const Job& job) { return Execution(job).run(); }

void serialize(const Job& job) { Execution(job).serialize(); }

}  // namespace ulna::execute_network
