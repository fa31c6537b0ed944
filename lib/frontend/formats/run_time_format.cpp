#include "frontend/formats/run_time_format.hpp"

namespace Mln {

RunTimeFormat::RunTimeFormat(Graph& graph, Codecs& codecs, const Scheme& scheme, SchemeSubject subject,
                             const TensorType& type, std::string what)
    : graph_(graph), codecs_(codecs), stored_{scheme, type.shape, std::move(what)}, dtype_(type.dtype) {
    const std::string& format = scheme.format.value;
    if (format == "f32" || format == "f16" || format == "bf16") {
        plain_ = parse_dtype(format);
        components_ = {{"values", {*plain_, type.shape}}};
        return;
    }
    stored_.scheme.subjects = {subject};
    codecs.require(stored_);
    components_ = codecs.components(stored_);
}

std::vector<Value> RunTimeFormat::encode(Value values, const Node& served) const {
    if (plain_) return {cast(values, *plain_, served)};
    return codecs_.encode(graph_, served.id, stored_, cast(values, DType::Float32, served), served);
}

Value RunTimeFormat::decode(std::span<const Value> components, const Node& served) const {
    return cast(plain_ ? components[0] : codecs_.decode(graph_, served.id, stored_, components, served), dtype_,
                served);
}

Value RunTimeFormat::cast(Value value, DType dtype, const Node& served) const {
    if (graph_.type(value).dtype == dtype) return value;
    return {graph_.insert_before(served.id, {.opcode = Opcode::Cast,
                                             .operands = {value},
                                             .attributes = {{"dtype", std::string(name_of(dtype))}},
                                             .path = served.path,
                                             .origins = served.origins,
                                             .annotations = {served.annotations.policy}})};
}

}  // namespace Mln
