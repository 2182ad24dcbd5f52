// The whole public C++ API.
#pragma once

#include "ulna/builder.h"
#include "ulna/convert.h"
#include "ulna/error.h"
#include "ulna/model.h"
#include "ulna/ops/control.h"
#include "ulna/recurrent.h"
#include "ulna/scheduler.h"
