// BackendHelper and BackendRegistry.
#include "adapter.h"
#include "armnn/BackendHelper.hpp"
#include "armnn/BackendRegistry.hpp"
#include "armnn_options.h"

namespace armnn {

BackendIdSet BackendRegistry::GetBackendIds() const {
  BackendIdSet ids;
  for (const ulna::BackendInfo& backend : ulna::backends()) {
    if (backend.usable) ids.insert(ulna::adapters::backend_id(backend.name));
  }
  return ids;
}

std::string BackendRegistry::GetBackendIdsAsString() const {
  const BackendIdSet ids = GetBackendIds();
  std::string list;
  for (const BackendId& id : std::set(ids.begin(), ids.end())) ulna::append_item(list, id.Get());
  return list;
}

bool BackendRegistry::IsBackendRegistered(const BackendId& id) const {
  try {
    ulna::make_backend(ulna::adapters::backend_name(id.Get()));
    return true;
  } catch (const ulna::Error&) {
    return false;
  }
}

BackendRegistry& BackendRegistryInstance() {
  static BackendRegistry registry;
  return registry;
}

BackendCapabilities detail::CapabilitiesOf(const BackendId& backend) {
  if (!BackendRegistryInstance().IsBackendRegistered(backend)) return BackendCapabilities(backend);
  return {backend,
          {{"NonConstWeights", true},
           {"AsyncExecution", true},
           {"ProtectedContentAllocation", false},
           {"ConstantTensorsAsInputs", true},
           {"PreImportIOTensors", true},
           {"ExternallyManagedMemory", true},
           {"MultiAxisPacking", true},
           {"SingleAxisPacking", true},
           {"HasFp16", true}}};
}

bool LayerSupportHandle::IsBackendRegistered() const {
  return BackendRegistryInstance().IsBackendRegistered(backend_);
}

bool LayerSupportHandle::Ask(LayerType type, const BaseDescriptor* descriptor,
                             const Tensors& tensors, Reason reason) const {
  ulna::armnn::Layer layer{.type = type,
                           .descriptor = {std::shared_ptr<void>(), descriptor},
                           .outputs = tensors.outputs};
  for (const TensorInfo* info : tensors.weights) {
    layer.weights.emplace_back();
    if (info != nullptr) layer.weights.back() = ulna::armnn::Weights{*info};
  }
  try {
    ulna::require(IsBackendRegistered(), "the backend {:?} is unavailable", backend_.Get());
    ulna::armnn::check(layer, tensors.inputs);
    return true;
  } catch (const ulna::Error& error) {
    if (reason) reason.value() = error.what();
    return false;
  }
}

auto LayerSupportHandle::Factors(Info input, Info weights, const Optional<TensorInfo>& bias)
    -> Infos {
  return bias ? Infos{input, weights, bias.value()} : Infos{input, weights};
}

auto LayerSupportHandle::Copies(const Pointers& infos) -> Infos {
  Infos copies;
  for (const TensorInfo* info : infos) copies.push_back(detail::Given(info, "a TensorInfo"));
  return copies;
}

auto LayerSupportHandle::Places(const LstmInputParamsInfo& params) -> Pointers {
  return detail::lstm_places(params);
}

auto LayerSupportHandle::Places(const QuantizedLstmInputParamsInfo& params) -> Pointers {
  return detail::lstm_places(params);
}

}  // namespace armnn
