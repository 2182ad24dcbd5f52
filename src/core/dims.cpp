#include "ulna/dims.h"

#include "core/text.h"

namespace ulna {

Dims Dims::filled(int rank, int64_t value) {
  Dims dims;
  for (int axis = 0; axis < rank; ++axis) dims.push_back(value);
  return dims;
}

void Dims::insert(int axis, int64_t value) {
  push_back(value);
  std::rotate(begin() + axis, end() - 1, end());
}

void Dims::erase(int axis) {
  std::rotate(begin() + axis, begin() + axis + 1, end());
  --rank_;
}

void Dims::refuse_rank() {
  fail("a tensor needs more than the {} axes that Ulna allows", max_rank);
}

Dims dense_strides(const Shape& shape) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

std::string to_string(const Dims& dims) {
  std::string list;
  for (const int64_t value : dims) append_item(list, std::to_string(value));
  return format("[{}]", list);
}

}  // namespace ulna
