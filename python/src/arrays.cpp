#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "core/text.h"

namespace ulna::python {
namespace {

/// NumPy's number for each DType, in DType's order.
constexpr std::array<int, 13> type_numbers = {
    NPY_FLOAT32, NPY_FLOAT16, NPY_FLOAT64, NPY_INT8,   NPY_UINT8, NPY_INT16,    NPY_UINT16,
    NPY_INT32,   NPY_UINT32,  NPY_INT64,   NPY_UINT64, NPY_BOOL,  NPY_COMPLEX64};
static_assert(type_numbers.size() == static_cast<size_t>(DType::complex64) + 1);

std::optional<DType> dtype_from_number(int number) {
  // NumPy tells long long from long, though they are the same here.
  if (number == NPY_LONGLONG) return DType::int64;
  if (number == NPY_ULONGLONG) return DType::uint64;
  const auto* found = std::ranges::find(type_numbers, number);
  if (found == type_numbers.end()) return std::nullopt;
  return static_cast<DType>(found - type_numbers.begin());
}

/// Returns a new reference.
PyArray_Descr* new_descriptor(DType dtype) {
  return PyArray_DescrFromType(type_numbers[static_cast<size_t>(dtype)]);
}

PyArrayObject* as_array(nb::handle value) { return reinterpret_cast<PyArrayObject*>(value.ptr()); }

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

bool is_array(nb::handle value) { return PyArray_Check(value.ptr()); }

nb::object to_numpy(DType dtype) {
  return checked(reinterpret_cast<PyObject*>(new_descriptor(dtype)));
}

nb::object to_numpy(const Tensor& tensor) {
  using Storage = std::shared_ptr<std::byte>;
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, new_descriptor(tensor.dtype()), tensor.shape().rank(), tensor.shape().begin(),
      nullptr, tensor.storage().get(), NPY_ARRAY_CARRAY, nullptr));
  nb::capsule owner(new Storage(tensor.storage()),
                    [](void* storage) noexcept { delete static_cast<Storage*>(storage); });
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) != 0) throw nb::python_error();
  return array;
}

Tensor view_as_tensor(nb::handle value, const TensorInfo& input, std::vector<nb::object>& copies) {
  if (!is_array(value) || !PyArray_ISCARRAY_RO(as_array(value))) {
    value = copies.emplace_back(checked(PyArray_CheckFromAny(
        value.ptr(), nullptr, 0, 0, NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED, nullptr)));
  }
  PyArrayObject* array = as_array(value);
  const std::optional<DType> dtype = dtype_from_number(PyArray_TYPE(array));
  if (!dtype) {
    const nb::object given = value.attr("dtype");
    fail("input '{}' must be {}, but it is {}", input.name, input.dtype, nb::str(given).c_str());
  }
  const npy_intp* lengths = PyArray_DIMS(array);
  return {{*dtype, Shape(lengths, lengths + PyArray_NDIM(array))}, PyArray_DATA(array)};
}

}  // namespace ulna::python
