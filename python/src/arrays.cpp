#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "core/text.h"

namespace ulna::python {
namespace {

using Numbered = std::pair<DType, int>;

/// NumPy's own types. The rest are those of the package ml_dtypes, which has the same names.
constexpr Numbered type_numbers[] = {
    {DType::float32, NPY_FLOAT32},
    {DType::float16, NPY_FLOAT16},
    {DType::float64, NPY_FLOAT64},
    {DType::int8, NPY_INT8},
    {DType::uint8, NPY_UINT8},
    {DType::int16, NPY_INT16},
    {DType::uint16, NPY_UINT16},
    {DType::int32, NPY_INT32},
    {DType::uint32, NPY_UINT32},
    {DType::int64, NPY_INT64},
    {DType::uint64, NPY_UINT64},
    {DType::boolean, NPY_BOOL},
    {DType::complex64, NPY_COMPLEX64},
    // NumPy tells long long from long, though they are the same here.
    {DType::int64, NPY_LONGLONG},
    {DType::uint64, NPY_ULONGLONG},
};

std::optional<DType> dtype_from_number(int number) {
  const auto* found = std::ranges::find(type_numbers, number, &Numbered::second);
  if (found == std::end(type_numbers)) return std::nullopt;
  return found->first;
}

/// Returns a new reference.
PyArray_Descr* new_descriptor(DType dtype) {
  const auto* found = std::ranges::find(type_numbers, dtype, &Numbered::first);
  if (found != std::end(type_numbers)) return PyArray_DescrFromType(found->second);
  try {
    const nb::object type =
        nb::module_::import_("ml_dtypes").attr(std::string(to_string(dtype)).c_str());
    return PyArray_DescrFromTypeObject(type.ptr());
  } catch (const nb::python_error&) {
    fail("NumPy has no type {}; install or upgrade the package ml_dtypes", dtype);
  }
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
    require(given.equal(to_numpy(input.dtype)), "input '{}' must be {}, but it is {}", input.name,
            input.dtype, nb::str(given).c_str());
  }
  const npy_intp* lengths = PyArray_DIMS(array);
  return {{dtype.value_or(input.dtype), Shape(lengths, lengths + PyArray_NDIM(array))},
          PyArray_DATA(array)};
}

Tensor view_in_place(nb::handle value, const TensorInfo& info, bool writes) {
  const bool fits = is_array(value) && PyArray_ISCARRAY_RO(as_array(value)) &&
                    (!writes || PyArray_ISWRITEABLE(as_array(value)));
  require(
      fits,
      "to be bound, {} '{}' must be a {}NumPy array that is dense, aligned and in the machine's "
      "byte order, as np.empty makes",
      writes ? "output" : "input", info.name, writes ? "writable " : "");
  std::vector<nb::object> no_copies;
  return view_as_tensor(value, info, no_copies);
}

nb::object view_start(nb::handle array, const Shape& shape) {
  PyArray_Descr* descriptor = PyArray_DESCR(as_array(array));
  Py_INCREF(descriptor);
  nb::object view =
      checked(PyArray_NewFromDescr(&PyArray_Type, descriptor, shape.rank(), shape.begin(), nullptr,
                                   PyArray_DATA(as_array(array)), NPY_ARRAY_CARRAY, nullptr));
  if (PyArray_SetBaseObject(as_array(view), array.inc_ref().ptr()) != 0) throw nb::python_error();
  return view;
}

}  // namespace ulna::python
