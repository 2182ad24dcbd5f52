// The primitives that graphs are made of.
#pragma once

#include "ulna/ops/blocks.h"
#include "ulna/ops/elementwise.h"
#include "ulna/ops/image.h"
#include "ulna/ops/index.h"
#include "ulna/ops/layout.h"
#include "ulna/ops/linear.h"
#include "ulna/ops/random.h"
#include "ulna/ops/recurrent.h"
#include "ulna/ops/reduce.h"
#include "ulna/ops/sampling.h"
#include "ulna/ops/signal.h"
#include "ulna/ops/transformer.h"
