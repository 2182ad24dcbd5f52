// The release of Arm NN whose API this is: 24.05.
#pragma once

#define ARMNN_MAJOR_VERSION 33
#define ARMNN_MINOR_VERSION 1
#define ARMNN_PATCH_VERSION 0
#define ARMNN_VERSION "33.1.0"
