#include "backends/opencl/scheduler.h"

#include "backends/opencl/tuning.h"
#include "core/text.h"

namespace ulna::opencl {

Scheduler::Scheduler(const Target& target, const Graph& graph, bool narrows)
    : target_(target), graph_(graph), narrows_(narrows), operands_(graph.value_count()) {
  for (const Port& port : graph.inputs()) schedule_.inputs.push_back(operand(port.value).buffer);
  for (const Port& port : graph.outputs()) schedule_.outputs.push_back(operand(port.value).buffer);
}

Operand Scheduler::operand(Value value) {
  std::optional<Operand>& found = operands_[value.id];
  if (found) return *found;
  const TensorType& type = graph_.type(value);
  if (const Constant* known = graph_.constant(value)) {
    const auto memory =
        known->derive<Memory>(format("opencl {}", static_cast<void*>(target_.device.context())),
                              [&] { return upload(known->value()); });
    found = constant({memory, memory->get()}, type.dtype);
  } else {
    found = temporary(type.dtype, type.elements());
  }
  return *found;
}

Operand Scheduler::temporary(DType dtype, int64_t elements) {
  schedule_.buffers.push_back({elements * size_of(dtype)});
  return {static_cast<int>(schedule_.buffers.size() - 1), dtype};
}

Operand Scheduler::constant(Memory memory, DType dtype) {
  const Operand operand = temporary(dtype, 0);
  schedule_.buffers.back().constant = std::move(memory);
  return operand;
}

Operand Scheduler::table(const Tensor& values) { return constant(upload(values), values.dtype()); }

Operand Scheduler::fault(const Node& node, std::string axis) {
  const Operand operand = temporary(DType::int32, sizeof(IndexFault) / sizeof(int32_t));
  schedule_.checks.push_back({operand.buffer, node.describe(), std::move(axis)});
  return operand;
}

Memory Scheduler::upload(const Tensor& values) const {
  return target_.device.allocate(values.type().bytes(), CL_MEM_READ_ONLY, values.bytes());
}

void Scheduler::launch(const Kernel& kernel, Step step) {
  Launch& launch = schedule_.launches.emplace_back(target_, kernel);
  launch.group = tuned_group(target_, kernel, launch, schedule_.buffers);
  launch.step = std::move(step);
}

Program Scheduler::run_now(const Kernel& kernel) const {
  const Device& device = target_.device;
  std::vector<Memory> memory;
  for (const Buffer& buffer : schedule_.buffers) memory.push_back(buffer.constant);
  const Launch launch(target_, kernel);
  const Command command(device.api(), launch);
  const Queue queue = device.queue();
  command.bind(memory);
  command.enqueue(queue, launch.group);
  check(device.api().finish(queue.get()), "prepare the weights");
  return launch.program;
}

Schedule Scheduler::finish() && { return std::move(schedule_); }

}  // namespace ulna::opencl
