// Converting, and the one place that lists the formats that Ulna writes.
#include "ulna/convert.h"

#include "core/files.h"
#include "core/text.h"
#include "formats/armnn/network.h"
#include "load.h"
#include "runtime/program.h"

namespace ulna {
namespace {

struct Writer {
  std::string_view extension;
  std::vector<std::byte> (*write)(const SharedBytes& file, const Source&, std::span<const Shape>);
};

/// A .armnn file keeps its own layers and binding ids.
std::vector<std::byte> write_armnn(const SharedBytes& file, const Source& source,
                                   std::span<const Shape> shapes) {
  if (!armnn::recognizes(file.bytes)) return armnn::write(armnn::raise(source, shapes));
  armnn::Network network = armnn::read(file);
  for (size_t input = 0; armnn::Layer & layer : network) {
    if (layer.type != armnn::LayerType::Input) continue;
    layer.outputs[0].SetShape(armnn::tensor_shape(shapes[input++]));
  }
  armnn::infer_shapes(network);
  return armnn::write(network);
}

constexpr Writer writers[] = {{".armnn", write_armnn}};

const Writer& writer_for(const std::filesystem::path& path) {
  std::string known;
  for (const Writer& writer : writers) {
    if (path.extension() == writer.extension) return writer;
    append_item(known, writer.extension);
  }
  fail("its name must end in the extension of a format that Ulna writes ({})", known);
}

}  // namespace

std::vector<Shape> input_shapes(const Source& source, const NamedShapes& given) {
  const std::vector<TensorInfo> inputs = completed(source.inputs(), "input");
  std::vector<Shape> shapes;
  std::string names;
  for (const TensorInfo& input : inputs) {
    shapes.push_back(input.default_shape);
    append_item(names, format("{:?}", input.name));
  }
  for (const auto& [name, shape] : given) {
    const auto input = name.empty() && inputs.size() == 1
                           ? inputs.begin()
                           : std::ranges::find(inputs, name, &TensorInfo::name);
    require(input != inputs.end(), "there is no input {:?}; the model has {}", name, names);
    TensorType{.shape = shape}.validate();
    check_shape(*input, shape);
    shapes[input - inputs.begin()] = shape;
  }
  return shapes;
}

void convert(const std::filesystem::path& from, const std::filesystem::path& to,
             const NamedShapes& shapes) {
  const Writer* writer = about_file(to, [&] { return &writer_for(to); });
  const std::vector<std::byte> bytes = about_file(from, [&] {
    const SharedBytes file = map_file(from);
    const std::unique_ptr<Source> source = read_source(file, from, {});
    return writer->write(file, *source, input_shapes(*source, shapes));
  });
  about_file(to,
             [&] { write_file(to, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}); });
}

}  // namespace ulna
