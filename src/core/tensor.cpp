#include "ulna/tensor.h"

#include "core/memory.h"
#include "core/text.h"

namespace ulna {

Tensor::Tensor(TensorType type) : type_(std::move(type)) {
  type_.validate();
  data_ = allocate(type_.bytes());
}

Tensor::Tensor(TensorType type, const void* data, std::shared_ptr<const void> owner)
    : type_(std::move(type)),
      data_(std::move(owner), static_cast<std::byte*>(const_cast<void*>(data))) {
  type_.validate();
  require(data != nullptr || type_.elements() == 0, "the data of a {} tensor is null", type_);
  const size_t alignment = dtype() == DType::complex64 ? sizeof(float) : size_of(dtype());
  require((reinterpret_cast<uintptr_t>(data) & (alignment - 1)) == 0,
          "the data of a {} tensor must be aligned to {} bytes", type_, alignment);
}

void Tensor::require_dtype(DType wanted) const {
  require(dtype() == wanted, "the tensor holds {}, not {}", dtype(), wanted);
}

void Tensor::require_count(size_t count) const {
  require(static_cast<int64_t>(count) == type_.elements(),
          "the shape {} needs {} values, but there are {}", shape(), type_.elements(), count);
}

}  // namespace ulna
