#include "backends/opencl/driver/api.h"

#include <dlfcn.h>

#include "core/text.h"

namespace ulna::opencl {
namespace {

void* open_library(const std::string& library) {
  // The program's own OpenCL comes first: its handles suit no other, and Oclgrind is preloaded.
  if (library.empty() && dlsym(RTLD_DEFAULT, "clGetPlatformIDs")) return RTLD_DEFAULT;
  const auto open = [](const char* name) { return dlopen(name, RTLD_NOW | RTLD_LOCAL); };
  void* opened = open(library.empty() ? "libOpenCL.so.1" : library.c_str());
  if (opened) return opened;
  const std::string reason = dlerror();
  // Vendors' drivers for Mali and Adreno often install only this name.
  if (library.empty()) opened = open("libOpenCL.so");
  require(opened != nullptr,
          "there is no OpenCL loader ({}); install one, such as Debian's ocl-icd-libopencl1, or "
          "name the driver's library in the option \"loader\"",
          reason);
  return opened;
}

}  // namespace

Api open_loader(const std::string& library) {
  void* opened = open_library(library);
  const auto find = [&](const char* name) {
    void* function = dlsym(opened, name);
    require(function != nullptr, "the OpenCL loader lacks {}; OpenCL 1.2 or later is needed", name);
    return function;
  };
  Api api{};
#define ULNA_OPENCL_FIND(member, function) \
  api.member = reinterpret_cast<decltype(api.member)>(find(#function));
  ULNA_OPENCL_FUNCTIONS(ULNA_OPENCL_FIND)
#undef ULNA_OPENCL_FIND
  return api;
}

void check(cl_int status, std::string_view action) {
  switch (status) {
    case CL_SUCCESS: return;
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_RESOURCES:
      fail(
          "OpenCL could not {}: the device is out of memory or resources (error {}); use smaller "
          "inputs, fewer sessions or another backend",
          action, status);
    case CL_OUT_OF_HOST_MEMORY: fail("OpenCL could not {}: the host is out of memory", action);
    default: fail("OpenCL could not {}: error {}, as numbered in CL/cl.h", action, status);
  }
}

}  // namespace ulna::opencl
