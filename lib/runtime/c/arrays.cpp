#include "runtime/c/arrays.hpp"

#include "runtime/c/boundary.hpp"
#include "runtime/c/model.hpp"
#include "runtime/cuda/device_model.hpp"
#include "runtime/extents.hpp"

namespace Mln::CApi {
namespace {

static_assert(static_cast<int>(DType::Float32) == MLN_F32 && static_cast<int>(DType::Bool) == MLN_BOOL);

/// It is on the host or on the device.
struct OwnedArray : mln_array {
    std::optional<Runtime::Tensor> tensor;
    Extents extents;
    Cuda::Allocation allocation;
};

bool is_dtype(int32_t dtype) {
    return dtype >= MLN_F32 && dtype <= MLN_BOOL;
}

DType read_dtype(int32_t dtype) {
    if (!is_dtype(dtype)) fail_with(MLN_WRONG_TYPE, "an array has the wrong type: no type has the number {}", dtype);
    return static_cast<DType>(dtype);
}

std::span<const int64_t> read_shape(const int64_t* shape, size_t rank) {
    constexpr size_t most_axes = 1024;
    if (rank > most_axes) fail_with(MLN_WRONG_SHAPE, "an array has the wrong rank: {} is too many axes", rank);
    return span_of(shape, rank, "an array's shape");
}

/// Checks that the two are alike, and on their sides.
const Cuda::Allocation& allocation_for(std::string_view verb, const mln_array* array, const mln_array* host) {
    if (required(array, "the device array")->memory != MLN_MEMORY_DEVICE ||
        required(host, "the host array")->memory != MLN_MEMORY_HOST)
        fail_with(MLN_BAD_ARGUMENT, "cannot {}: the first array must be on the device, and the second on the host",
                  verb);
    Runtime::TensorView there, here;
    read_view(*array, there);
    read_view(*host, here);
    if (here.dtype != there.dtype || here.shape != there.shape || host->bytes != array->bytes) {
        const auto text = [](const Runtime::TensorView& view) {
            return fmt::format("{} of {} bytes", type_text(view.dtype, view.shape), view.bytes.size());
        };
        const int status = here.dtype != there.dtype   ? MLN_WRONG_TYPE
                           : here.shape != there.shape ? MLN_WRONG_SHAPE
                                                       : MLN_WRONG_SIZE;
        fail_with(status, "cannot {} {} into {}", verb, text(verb == "upload" ? here : there),
                  text(verb == "upload" ? there : here));
    }
    bytes_of(host->data, host->bytes, "the host array's data");
    return static_cast<const OwnedArray*>(array)->allocation;
}

}  // namespace

void read_view(const mln_array& array, Runtime::TensorView& view) {
    const std::span<const int64_t> shape = read_shape(array.shape, array.rank);
    view.dtype = read_dtype(array.dtype);
    view.shape.assign(shape.begin(), shape.end());
    view.bytes = {static_cast<const std::byte*>(array.data), array.bytes};
}

Runtime::MemoryKind memory_of(const mln_array& array) {
    if (array.memory != MLN_MEMORY_HOST && array.memory != MLN_MEMORY_DEVICE)
        fail_with(MLN_BAD_ARGUMENT, "an array's memory is {}: set it to MLN_MEMORY_HOST or MLN_MEMORY_DEVICE",
                  array.memory);
    return static_cast<Runtime::MemoryKind>(array.memory);
}

mln_array* hand_out(Runtime::Tensor tensor) {
    // Moving the tensor moves neither its elements nor its extents.
    const mln_array array =
        Runtime::Detail::c_array(tensor.bytes().data(), tensor.bytes().size(), tensor.dtype(), tensor.shape());
    return new OwnedArray{array, std::move(tensor)};
}

}  // namespace Mln::CApi

using namespace Mln;
using namespace Mln::CApi;

const char* mln_dtype_name(int32_t dtype) {
    // The names are literals, so each ends with a zero byte.
    return is_dtype(dtype) ? name_of(static_cast<DType>(dtype)).data() : "unknown";  // NOLINT(*-stringview-data-usage)
}

int mln_array_bytes(int32_t dtype, const int64_t* shape, size_t rank, size_t* bytes) {
    return guarded([&] {
        Runtime::TensorView view;
        read_view({.shape = shape, .rank = rank, .dtype = dtype}, view);
        *required(bytes, "the place for the result") = byte_count(view.dtype, view.shape);
    });
}

void mln_array_free(mln_array* array) {
    delete static_cast<OwnedArray*>(array);
}

int mln_device_array_create(const mln_model* model, int32_t dtype, const int64_t* shape, size_t rank,
                            mln_array** array) {
    return guarded([&] {
        mln_array*& result = result_place(array);
        Runtime::TensorView view;
        read_view({.shape = shape, .rank = rank, .dtype = dtype}, view);
        Cuda::Allocation memory(required(model, "the model")->loaded->device().context(),
                                byte_count(view.dtype, view.shape), type_text(view.dtype, view.shape));
        result = new OwnedArray{{memory.data(), memory.bytes(), view.shape.data(), rank, dtype, MLN_MEMORY_DEVICE},
                                std::nullopt,
                                std::move(view.shape),
                                std::move(memory)};
    });
}

int mln_device_array_upload(mln_array* array, const mln_array* host) {
    return guarded([&] { allocation_for("upload", array, host).upload(host->data); });
}

int mln_device_array_download(const mln_array* array, const mln_array* host) {
    return guarded([&] { allocation_for("download", array, host).download(host->data); });
}
