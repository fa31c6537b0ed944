// The provider: turns a picture's file into the tensor that timm's configuration of resnet18.a1_in1k asks for.
#include <mln/sdk/native.hpp>

#include <array>

#include "picture.hpp"

namespace {

constexpr int side = 224;
constexpr double crop_share = 0.95;
constexpr std::array mean{0.485F, 0.456F, 0.406F}, deviation{0.229F, 0.224F, 0.225F};

/// Gives f32[3, side, side].
Mln::Buffer prepare(Mln::Sdk::Native::Call& call, const Mln::Buffer& file) {
    const Picture whole = decode(file.text(), [&] { call.check(); });
    const Picture square = scale_and_crop(whole, static_cast<int>(side / crop_share), side);

    Mln::Buffer tensor(sizeof(float) * 3 * side * side);
    float* next = tensor.values<float>().data();
    for (int channel = 0; channel < 3; ++channel)
        for (int y = 0; y < side; ++y)
            for (int x = 0; x < side; ++x)
                *next++ = (static_cast<float>(square.at(x, y)[channel]) / 255 - mean[channel]) / deviation[channel];
    return tensor;
}

}  // namespace

PUBLISH(prepare, prepare)
