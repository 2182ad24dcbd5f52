#include "backends/opencl/driver/device.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/text.h"

namespace ulna::opencl {
namespace {

/// A context is slow to make and holds the driver's compiler, so each lasts as long as the process.
cl_context shared_context(const Api& api, const DeviceInfo& device) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<cl_device_id, cl_context>;
  const std::scoped_lock lock(mutex);
  cl_context& context = contexts[device.id];
  if (context) return context;
  auto* platform = query<cl_platform_id>(api.device_info, device.id, CL_DEVICE_PLATFORM);
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(platform), 0};
  context =
      created("open the device", api.create_context, properties, 1U, &device.id, nullptr, nullptr);
  return context;
}

DeviceInfo usable(DeviceInfo device) {
  require(device.flaw.empty(), "the OpenCL device {:?} is unusable: {}", device.name, device.flaw);
  return device;
}

template <class T, class Get, class... Arguments>
std::vector<T> list(Get get, const Arguments&... arguments) {
  cl_uint count = 0;
  // Having none is reported as an error, and one broken driver should not hide the others.
  if (get(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<T> items(count);
  check(get(arguments..., count, items.data(), nullptr), "list its devices");
  return items;
}

}  // namespace

DeviceInfo::DeviceInfo(const Api& api, cl_device_id device) : id(device) {
  const auto ask = [&]<class T>(const T&, cl_device_info what) {
    return query<T>(api.device_info, device, what);
  };
  name = ask(std::string(), CL_DEVICE_NAME);
  version = ask(std::string(), CL_DEVICE_VERSION);
  driver = ask(std::string(), CL_DRIVER_VERSION);
  is_gpu = (ask(cl_device_type{}, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  is_cpu = !is_gpu && (ask(cl_device_type{}, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  has_unified_memory = ask(cl_bool{}, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  const auto floats = ask(cl_device_fp_config{}, CL_DEVICE_SINGLE_FP_CONFIG);
  divides_exactly = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  compute_units = ask(cl_uint{}, CL_DEVICE_MAX_COMPUTE_UNITS);
  float_lanes = ask(cl_uint{}, CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT);
  memory_bytes = ask(cl_ulong{}, CL_DEVICE_GLOBAL_MEM_SIZE);
  max_buffer_bytes = ask(cl_ulong{}, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  max_parameter_bytes = ask(size_t{}, CL_DEVICE_MAX_PARAMETER_SIZE);
  alignment = ask(cl_uint{}, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
  std::vector<size_t> sizes(ask(cl_uint{}, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  check(api.device_info(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes.size() * sizeof(size_t),
                        sizes.data(), nullptr),
        "answer a query");
  std::copy_n(sizes.begin(), std::min(sizes.size(), max_group.size()), max_group.begin());

  const bool has_longs =
      ask(std::string(), CL_DEVICE_PROFILE) == "FULL_PROFILE" ||
      ask(std::string(), CL_DEVICE_EXTENSIONS).find("cles_khr_int64") != std::string::npos;
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
    flaw = "it predates OpenCL 1.2";
  } else if (!ask(cl_bool{}, CL_DEVICE_AVAILABLE) ||
             !ask(cl_bool{}, CL_DEVICE_COMPILER_AVAILABLE)) {
    flaw = "it is unavailable, or has no compiler";
  } else if (!ask(cl_bool{}, CL_DEVICE_ENDIAN_LITTLE) || !has_longs) {
    flaw = "it is big-endian, or has no 64-bit integers";
  } else if ((floats & CL_FP_ROUND_TO_NEAREST) == 0 || (floats & CL_FP_INF_NAN) == 0) {
    flaw = "its floats do not round to nearest, or lack infinity and NaN";
  }
}

std::string DeviceInfo::summary() const {
  return format("{} ({}, {} compute units, {} MiB, driver {}){}", name,
                is_gpu ? "GPU" : (is_cpu ? "CPU" : "accelerator"), compute_units,
                memory_bytes >> 20, driver, flaw.empty() ? "" : "; unusable: " + flaw);
}

std::vector<DeviceInfo> list_devices(const Api& api) {
  // Some drivers set themselves up in the first of these calls, with no lock of their own.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::vector<DeviceInfo> devices;
  for (auto* platform : list<cl_platform_id>(api.get_platforms)) {
    for (auto* id : list<cl_device_id>(api.get_devices, platform, CL_DEVICE_TYPE_ALL)) {
      devices.emplace_back(api, id);
    }
  }
  require(!devices.empty(),
          "the OpenCL loader finds no device; install the GPU's OpenCL driver, or PoCL (Debian's "
          "pocl-opencl-icd) to run on the CPU");
  return devices;
}

const DeviceInfo& choose_device(const std::vector<DeviceInfo>& devices, const std::string& choice) {
  if (choice.empty()) {
    return *std::ranges::max_element(devices, {}, [](const DeviceInfo& device) {
      return std::pair(device.flaw.empty(), device.is_gpu);
    });
  }
  const bool is_number = choice.find_first_not_of("0123456789") == std::string::npos;
  std::string listed;
  for (size_t index = 0; index < devices.size(); ++index) {
    const std::string& name = devices[index].name;
    if (is_number ? choice == std::to_string(index) : name.find(choice) != std::string::npos) {
      return devices[index];
    }
    append_item(listed, format("{} ({})", index, name));
  }
  fail("there is no OpenCL device {:?}; choose from {}", choice, listed);
}

Device::Device(const Api& api, DeviceInfo info)
    : api_(api), info_(usable(std::move(info))), context_(shared_context(api, info_)) {}

Device::Device(const Api& api, cl_command_queue queue)
    : api_(api),
      info_(usable({api, query<cl_device_id>(api.queue_info, queue, CL_QUEUE_DEVICE)})),
      context_(query<cl_context>(api.queue_info, queue, CL_QUEUE_CONTEXT)) {
  const auto mode = query<cl_command_queue_properties>(api.queue_info, queue, CL_QUEUE_PROPERTIES);
  require((mode & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
          "the OpenCL queue must run its commands in order, but it was made out-of-order");
  check(api.retain_queue(queue), "use the queue");
  callers_queue_ = {queue, api.release_queue};
}

Queue Device::queue() const {
  if (callers_queue_) return callers_queue_;
  return {created("make a queue", api_.create_queue, context_, info_.id, CL_QUEUE_PROFILING_ENABLE),
          api_.release_queue};
}

Memory Device::allocate(size_t bytes, cl_mem_flags flags, const void* contents) const {
  require(bytes <= info_.max_buffer_bytes,
          "the OpenCL device has no memory for {} bytes in one buffer, where its limit is {}; use "
          "smaller inputs or another backend",
          bytes, info_.max_buffer_bytes);
  void* host = bytes > 0 ? const_cast<void*>(contents) : nullptr;
  return {created(format("allocate {} bytes", bytes), api_.create_buffer, context_,
                  flags | (host ? CL_MEM_COPY_HOST_PTR : 0), std::max<size_t>(bytes, 1), host),
          api_.release_memory};
}

Memory Device::slice(const Memory& whole, size_t offset, size_t bytes) const {
  const cl_buffer_region region = {offset, bytes};
  return {created("divide the arena", api_.create_sub_buffer, whole.get(), CL_MEM_READ_WRITE,
                  CL_BUFFER_CREATE_TYPE_REGION, &region),
          api_.release_memory};
}

}  // namespace ulna::opencl
