// The library's two entry points, and the callbacks that an interpreter reaches through them.
#include "core/text.h"
#include "litert/kernel.h"
#include "litert/settings.h"

namespace ulna::litert {
namespace {

/// No exception may reach the interpreter.
template <class Work>
abi::Status guarded(abi::Context* context, const Work& work) noexcept {
  try {
    work();
    return abi::Status::ok;
  } catch (const std::exception& error) {
    context->report_error(context, "Ulna delegate: %s", error.what());
    return abi::Status::error;
  }
}

template <void (Kernel::*function)(abi::Context&)>
abi::Status call_kernel(abi::Context* context, abi::Node* node) {
  return guarded(context, [&] { (static_cast<Kernel*>(node->user_data)->*function)(*context); });
}

// `init` could neither see the claim nor fail, so take_nodes gives each node its kernel.
constexpr abi::Registration registration{
    .free = [](abi::Context*, void* kernel) { delete static_cast<Kernel*>(kernel); },
    .prepare = call_kernel<&Kernel::prepare>,
    .invoke = call_kernel<&Kernel::invoke>,
    .custom_name = "UlnaDelegate",
    .version = 1,
};

void take_nodes(abi::Context& context, abi::Delegate& delegate) {
  const auto& settings = *static_cast<const Settings*>(delegate.data);
  const Claim claim = claim_nodes(context);
  if (settings.must_take_all && !claim.refusals.empty()) {
    fail(
        "disable-tflite-runtime-fallback is set, but it cannot take {} of the nodes; the first is "
        "{}",
        claim.refusals.size(), claim.refusals.front());
  }
  for (const std::string& refusal : claim.refusals) settings.log(Severity::info, "left " + refusal);

  replace_nodes(context, claim.nodes, registration, delegate);
  int partitions = 0;
  for (const int index : execution_plan(context)) {
    abi::Node& node = host_node(context, index).node;
    if (node.delegate != &delegate || node.user_data != nullptr) continue;
    const auto& partition = *static_cast<const abi::Partition*>(node.builtin_data);
    node.user_data = new Kernel(context, claim, partition, settings.engine);
    ++partitions;
  }
  settings.log(Severity::info, format("took {} of {} nodes, in {} partition{}", claim.nodes.size(),
                                      claim.nodes.size() + claim.refusals.size(), partitions,
                                      partitions == 1 ? "" : "s"));
}

abi::Status prepare(abi::Context* context, abi::Delegate* delegate) {
  return guarded(context, [&] { take_nodes(*context, *delegate); });
}

}  // namespace

/// Returns null after reporting what is wrong with the options.
extern "C" ULNA_API abi::Delegate* tflite_plugin_create_delegate(
    const char* const* keys, const char* const* values, size_t count,
    void (*report_error)(const char*)) try {
  auto settings = std::make_unique<Settings>(std::span(keys, count), std::span(values, count));
  return new abi::Delegate{
      .data = settings.release(), .prepare = prepare, .flags = abi::allows_dynamic_tensors};
} catch (const std::exception& error) {
  if (report_error != nullptr) report_error(format("Ulna delegate: {}", error.what()).c_str());
  return nullptr;
}

extern "C" ULNA_API void tflite_plugin_destroy_delegate(abi::Delegate* delegate) {
  if (delegate != nullptr) delete static_cast<Settings*>(delegate->data);
  delete delegate;
}

}  // namespace ulna::litert
