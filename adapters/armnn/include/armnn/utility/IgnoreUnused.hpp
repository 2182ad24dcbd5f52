#pragma once

namespace armnn {

template <class... T>
void IgnoreUnused(T&&...) {}

}  // namespace armnn
