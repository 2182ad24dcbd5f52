// The OpenCL 1.2 functions, from a loader that is opened at run time. Nothing links to one.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace ulna::opencl {

#define ULNA_OPENCL_FUNCTIONS(X)                    \
  X(get_platforms, clGetPlatformIDs)                \
  X(get_devices, clGetDeviceIDs)                    \
  X(device_info, clGetDeviceInfo)                   \
  X(create_context, clCreateContext)                \
  X(create_queue, clCreateCommandQueue)             \
  X(queue_info, clGetCommandQueueInfo)              \
  X(retain_queue, clRetainCommandQueue)             \
  X(release_queue, clReleaseCommandQueue)           \
  X(create_buffer, clCreateBuffer)                  \
  X(create_sub_buffer, clCreateSubBuffer)           \
  X(memory_info, clGetMemObjectInfo)                \
  X(retain_memory, clRetainMemObject)               \
  X(release_memory, clReleaseMemObject)             \
  X(program_from_source, clCreateProgramWithSource) \
  X(program_from_binary, clCreateProgramWithBinary) \
  X(build_program, clBuildProgram)                  \
  X(program_info, clGetProgramInfo)                 \
  X(build_info, clGetProgramBuildInfo)              \
  X(release_program, clReleaseProgram)              \
  X(create_kernel, clCreateKernel)                  \
  X(work_group_info, clGetKernelWorkGroupInfo)      \
  X(set_argument, clSetKernelArg)                   \
  X(release_kernel, clReleaseKernel)                \
  X(enqueue_kernel, clEnqueueNDRangeKernel)         \
  X(enqueue_read, clEnqueueReadBuffer)              \
  X(enqueue_write, clEnqueueWriteBuffer)            \
  X(enqueue_map, clEnqueueMapBuffer)                \
  X(enqueue_unmap, clEnqueueUnmapMemObject)         \
  X(finish, clFinish)                               \
  X(event_times, clGetEventProfilingInfo)           \
  X(release_event, clReleaseEvent)

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name
#define ULNA_OPENCL_MEMBER(member, function) std::add_pointer_t<decltype(function)> member;
  ULNA_OPENCL_FUNCTIONS(ULNA_OPENCL_MEMBER)
#undef ULNA_OPENCL_MEMBER
};

/// Opens a library for good; an empty name means the system's loader. Throws Error if it cannot.
Api open_loader(const std::string& library);

/// Throws Error unless the status is success. `action` completes "OpenCL could not ...".
void check(cl_int status, std::string_view action);

/// Shares one reference to an OpenCL object, such as a cl_mem.
template <class T>
using Handle = std::shared_ptr<std::remove_pointer_t<T>>;

/// Calls one of the functions that give an object, and whose last parameter is for a status.
template <class Create, class... Arguments>
auto created(std::string_view action, Create create, const Arguments&... arguments) {
  cl_int status = CL_SUCCESS;
  auto* object = create(arguments..., &status);
  check(status, action);
  return object;
}

/// Calls one of the clGet...Info functions, for a value of a fixed size or for text.
template <class T, class Get, class... Arguments>
T query(Get get, const Arguments&... arguments) {
  constexpr std::string_view action = "answer a query";
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    size_t size = 0;
    check(get(arguments..., 0, nullptr, &size), action);
    value.resize(size);
    check(get(arguments..., size, value.data(), nullptr), action);
    value.erase(value.find_last_not_of('\0') + 1);
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a handle
    check(get(arguments..., sizeof(T), static_cast<void*>(&value), nullptr), action);
  }
  return value;
}

}  // namespace ulna::opencl
