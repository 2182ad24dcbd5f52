#include "formats/onnx/ports.h"

#include "core/text.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/values.h"

namespace ulna::onnx {
namespace {

constexpr int64_t empty_optional = -1;

bool is_container(const Annotation& annotation) {
  return annotation.sequence || annotation.optional;
}

std::vector<Shape> read_layout(std::span<const int64_t> layout) {
  std::vector<Shape> shapes;
  while (!layout.empty()) {
    const int64_t rank = layout.front();
    require(rank >= 0 && rank < std::ssize(layout), "its layout has the rank {} before {} lengths",
            rank, layout.size() - 1);
    TensorType{.shape = shapes.emplace_back(layout.begin() + 1, layout.begin() + 1 + rank)}
        .validate();
    layout = layout.subspan(1 + rank);
  }
  return shapes;
}

Item unpack(Builder& builder, const Annotation& annotation, Value elements, Value layout) try {
  const std::vector<int64_t> numbers = lowering::known_integers(builder, layout, "the layout");
  if (annotation.optional && numbers == std::vector{empty_optional}) return {};
  const std::vector<Shape> shapes = read_layout(numbers);
  std::vector<int64_t> counts(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) counts[i] = shapes[i].product();
  std::vector<Value> tensors = lowering::split(builder, elements, 0, counts);
  for (size_t i = 0; i < shapes.size(); ++i) tensors[i] = builder.reshape(tensors[i], shapes[i]);
  if (annotation.sequence) return Item::of_sequence(std::move(tensors));
  require(tensors.size() == 1, "an optional holds one tensor, but its layout lists {}",
          tensors.size());
  return tensors.front();
} catch (const Error& error) {
  fail("input {:?}: {}", annotation.name, error.what());
}

void pack(Builder& builder, DType dtype, const Item& item, std::vector<Value>& ports) {
  std::vector<int64_t> layout;
  std::vector<Value> tensors;
  if (item.is_nothing())
    layout = {empty_optional};
  else
    tensors = item.is_sequence() ? item.sequence() : std::vector{item.tensor()};
  for (Value& tensor : tensors) {
    const Shape& shape = builder.shape(tensor);
    layout.push_back(shape.rank());
    layout.insert(layout.end(), shape.begin(), shape.end());
    tensor = builder.reshape(tensor, {shape.product()});
  }
  ports.push_back(tensors.empty() ? builder.constant(Tensor({dtype, {0}}))
                                  : builder.add(ops::Concat{}, std::move(tensors)));
  ports.push_back(builder.constant(Tensor::of({std::ssize(layout)}, layout)));
}

}  // namespace

std::vector<TensorInfo> describe_ports(std::span<const Annotation> annotations) {
  std::vector<TensorInfo> ports;
  for (const Annotation& annotation : annotations) {
    const DType dtype = annotation.dtype.value_or(DType::float32);
    if (is_container(annotation)) {
      ports.push_back({annotation.name, dtype, {dynamic_length}, {1}});
      ports.push_back({annotation.name + ".layout", DType::int64, {dynamic_length}, {1}});
      continue;
    }
    const Shape shape = annotation.shape.value_or(Shape{});
    TensorInfo& port = ports.emplace_back(TensorInfo{annotation.name, dtype, shape, shape});
    std::ranges::replace(port.default_shape, dynamic_length, 1);
    port.any_rank = !annotation.shape;
  }
  return ports;
}

std::vector<Item> items_of_ports(Builder& builder, std::span<const Annotation> annotations,
                                 std::span<const Value> ports) {
  std::vector<Item> items;
  items.reserve(annotations.size());
  for (size_t next = 0; const Annotation& annotation : annotations) {
    const Value first = ports[next++];
    items.push_back(is_container(annotation) ? unpack(builder, annotation, first, ports[next++])
                                             : Item(first));
  }
  return items;
}

std::vector<Value> ports_of_items(Builder& builder, std::span<const Annotation> annotations,
                                  std::span<const Item> items) {
  std::vector<Value> ports;
  for (size_t i = 0; i < items.size(); ++i) {
    const Annotation& annotation = annotations[i];
    if (is_container(annotation)) {
      pack(builder, annotation.dtype.value_or(DType::float32), items[i], ports);
    } else {
      require(items[i].is_tensor(),
              "output {:?} is a sequence or an empty optional, so the model must declare it as one",
              annotation.name);
      ports.push_back(items[i].tensor());
    }
  }
  return ports;
}

}  // namespace ulna::onnx
