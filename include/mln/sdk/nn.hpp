// Every ready-made module.
#pragma once

#include <mln/sdk/nn/activation.hpp>
#include <mln/sdk/nn/add.hpp>
#include <mln/sdk/nn/batch_norm2d.hpp>
#include <mln/sdk/nn/conv2d.hpp>
#include <mln/sdk/nn/convolution.hpp>
#include <mln/sdk/nn/embedding.hpp>
#include <mln/sdk/nn/gelu.hpp>
#include <mln/sdk/nn/kv_cache.hpp>
#include <mln/sdk/nn/layer_norm.hpp>
#include <mln/sdk/nn/linear.hpp>
#include <mln/sdk/nn/max_pool2d.hpp>
#include <mln/sdk/nn/normalization.hpp>
#include <mln/sdk/nn/position.hpp>
#include <mln/sdk/nn/recurrent.hpp>
#include <mln/sdk/nn/relu.hpp>
#include <mln/sdk/nn/silu.hpp>
#include <mln/sdk/nn/subtract.hpp>
