#pragma once

#include "armnn/Tensor.hpp"

namespace armnnUtils {

/// Where a layout has each axis.
class DataLayoutIndexed {
 public:
  DataLayoutIndexed(armnn::DataLayout layout) : layout_(layout) {}

  armnn::DataLayout GetDataLayout() const { return layout_; }
  unsigned int GetChannelsIndex() const { return HasChannelsFirst() ? 1 : GetWidthIndex() + 1; }
  unsigned int GetDepthIndex() const { return HasChannelsFirst() ? 2 : 1; }
  unsigned int GetHeightIndex() const {
    return GetDepthIndex() + (layout_ > armnn::DataLayout::NHWC ? 1 : 0);
  }
  unsigned int GetWidthIndex() const { return GetHeightIndex() + 1; }

  /// An element's place in a dense tensor of four axes.
  unsigned int GetIndex(const armnn::TensorShape& shape, unsigned int batch, unsigned int channel,
                        unsigned int y, unsigned int x) const {
    return HasChannelsFirst() ? ((batch * shape[1] + channel) * shape[2] + y) * shape[3] + x
                              : ((batch * shape[1] + y) * shape[2] + x) * shape[3] + channel;
  }

  friend bool operator==(DataLayoutIndexed a, DataLayoutIndexed b) {
    return a.layout_ == b.layout_;
  }

 private:
  bool HasChannelsFirst() const {
    return layout_ == armnn::DataLayout::NCHW || layout_ == armnn::DataLayout::NCDHW;
  }

  armnn::DataLayout layout_;
};

}  // namespace armnnUtils
