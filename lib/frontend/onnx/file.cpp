#include "frontend/onnx/file.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <climits>

#include "frontend/onnx/census.hpp"
#include "support/lexer.hpp"
#include "support/limits.hpp"

namespace Mln::Onnx {
namespace {

namespace Protobuf = google::protobuf;

// Fields that are newer than the schema that mlnc is built with.
constexpr int node_overload = 8, node_metadata = 9;
constexpr int function_defaults = 11, function_value_info = 12, function_overload = 13;

/// The occurrences of a field of strings or messages. Writing the message out again finds the field whether or not the
/// installed schema knows it.
template <typename Message>
std::vector<std::string> newer_field(const Message& message, int number) {
    Protobuf::UnknownFieldSet all;
    const bool is_known = Message::descriptor()->FindFieldByNumber(number) != nullptr;
    if (is_known) all.ParseFromString(message.SerializeAsString());
    const Protobuf::UnknownFieldSet& fields = is_known ? all : message.unknown_fields();
    std::vector<std::string> found;
    for (int i = 0; i < fields.field_count(); ++i)
        if (const auto& field = fields.field(i);
            field.number() == number && field.type() == Protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
            found.emplace_back(field.length_delimited());
    return found;
}

template <typename Message>
std::string newer_text(const Message& message, int number) {
    const std::vector<std::string> texts = newer_field(message, number);
    return texts.empty() ? "" : texts.back();
}

template <typename Field, typename Message>
std::vector<std::shared_ptr<const Field>> newer_messages(const Message& message, int number) {
    std::vector<std::shared_ptr<const Field>> messages;
    for (const std::string& bytes : newer_field(message, number)) {
        const auto field = std::make_shared<Field>();
        if (!field->ParseFromString(bytes)) fail("the model is damaged: a {} cannot be read", field->GetTypeName());
        messages.push_back(field);
    }
    return messages;
}

std::string domain_of(const std::string& written) {
    return written == "ai.onnx" ? "" : written;
}

std::string qualified(const std::string& domain, const std::string& name) {
    return domain_of(domain).empty() ? name : domain + "." + name;
}

Opsets opsets_of(const Protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
    Opsets opsets;
    for (const auto& each : imports) opsets[domain_of(each.domain())] = each.version();
    return opsets;
}

DeclaredExtent extent_of(const onnx::TensorShapeProto::Dimension& dimension) {
    if (dimension.has_dim_value() && dimension.dim_value() >= 0) return {dimension.dim_value()};
    const std::string& name = dimension.dim_param();
    return {.name = name == "?" || name == "-1" || name == "None" ? "" : name};
}

DeclaredTensor declared(const onnx::ValueInfoProto& value) {
    const onnx::TypeProto& type = value.type();
    DeclaredTensor tensor{value.name()};
    if (!type.has_tensor_type()) {
        tensor.type = type.has_sequence_type()        ? "sequence"
                      : type.has_optional_type()      ? "optional"
                      : type.has_map_type()           ? "map"
                      : type.has_sparse_tensor_type() ? "sparse tensor"
                                                      : "undefined";
        return tensor;
    }
    const ElementType& element = element_type(type.tensor_type().elem_type());
    tensor.type = element.name;
    if (element.is_plain()) tensor.dtype = element.dtype;
    if (!type.tensor_type().has_shape()) return tensor;
    Limits::rank.check(type.tensor_type().shape().dim_size(), "the rank of {} is too high", quote(tensor.name));
    tensor.shape.emplace();
    for (const auto& dimension : type.tensor_type().shape().dim()) tensor.shape->push_back(extent_of(dimension));
    return tensor;
}

template <typename Number>
std::string_view bytes_in(const Protobuf::RepeatedField<Number>& field) {
    return {reinterpret_cast<const char*>(field.data()), field.size() * sizeof(Number)};
}

/// For a field whose entries are wider than what they hold.
template <typename Number>
std::shared_ptr<const std::string> low_bytes(const Protobuf::RepeatedField<Number>& field, int bits) {
    const auto width = std::clamp<size_t>(bits / 8, 1, sizeof(Number));
    const auto bytes = std::make_shared<std::string>();
    for (const Number& entry : field) bytes->append(reinterpret_cast<const char*>(&entry), width);
    return bytes;
}

/// The names that a subgraph reads but does not define.
std::set<std::string> free_names(const Body& body) {
    std::set<std::string> names;
    for (const DeclaredTensor& output : body.outputs) names.insert(output.name);
    for (const Operation& operation : body.operations) {
        names.insert(operation.inputs.begin(), operation.inputs.end());
        names.insert(operation.captures.begin(), operation.captures.end());
    }
    for (const Operation& operation : body.operations)
        for (const std::string& output : operation.outputs) names.erase(output);
    for (const DeclaredTensor& input : body.inputs) names.erase(input.name);
    for (const auto& [name, data] : body.initializers) names.erase(name);
    names.erase("");
    return names;
}

/// Turns messages into the structures of file.hpp. Tensors keep pointing into the messages.
struct Converter {
    std::shared_ptr<const void> owner;  ///< Of the messages.
    std::vector<Data>& external;

    Data data(const onnx::TensorProto& tensor) const {
        Data data{tensor.name(), tensor.data_type(), {tensor.dims().begin(), tensor.dims().end()}, {}, owner};
        const auto own = [&](const std::shared_ptr<const std::string>& bytes) {
            data.bytes = *bytes;
            data.owner = bytes;
        };
        if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
            data.external.emplace();
            for (const auto& entry : tensor.external_data()) (*data.external)[entry.key()] = entry.value();
            external.push_back(data);
        } else if (!tensor.raw_data().empty()) {
            data.bytes = tensor.raw_data();
        } else if (tensor.int32_data_size() > 0) {
            own(low_bytes(tensor.int32_data(), element_type(data.type).bits));
        } else if (tensor.uint64_data_size() > 0) {
            own(low_bytes(tensor.uint64_data(), element_type(data.type).bits));
        } else {
            data.bytes = data.type == onnx::TensorProto::INT64    ? bytes_in(tensor.int64_data())
                         : data.type == onnx::TensorProto::DOUBLE ? bytes_in(tensor.double_data())
                                                                  : bytes_in(tensor.float_data());
        }
        return data;
    }

    Data data(const onnx::SparseTensorProto& tensor) const {
        return {.name = tensor.values().name(),
                .type = tensor.values().data_type(),
                .shape = {tensor.dims().begin(), tensor.dims().end()},
                .sparse = std::make_shared<const Sparse>(Sparse{data(tensor.values()), data(tensor.indices())})};
    }

    /// The oldest files do not say of which kind an attribute is, and some writers leave out a value of zero.
    AttributeValue value(const onnx::AttributeProto& from) const {
        using Kind = onnx::AttributeProto;
        const auto is = [&](Kind::AttributeType kind, bool present) {
            return from.type() == Kind::UNDEFINED ? present : from.type() == kind;
        };
        if (!from.ref_attr_name().empty()) return Reference{from.ref_attr_name()};
        if (is(Kind::INT, from.has_i())) return int64_t{from.i()};
        if (is(Kind::FLOAT, from.has_f())) return double{from.f()};
        if (is(Kind::STRING, from.has_s())) return from.s();
        if (is(Kind::INTS, from.ints_size() > 0)) return Integers(from.ints().begin(), from.ints().end());
        if (is(Kind::FLOATS, from.floats_size() > 0))
            return std::vector<double>(from.floats().begin(), from.floats().end());
        if (is(Kind::STRINGS, from.strings_size() > 0))
            return std::vector<std::string>(from.strings().begin(), from.strings().end());
        if (is(Kind::TENSOR, from.has_t())) return data(from.t());
        if (is(Kind::SPARSE_TENSOR, from.has_sparse_tensor())) return data(from.sparse_tensor());
        if (is(Kind::GRAPH, from.has_g())) return std::make_shared<const Body>(body(from.g()));
        return {};
    }

    Operation operation(const onnx::NodeProto& node) const {
        Operation operation{.name = node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name(),
                            .type = qualified(node.domain(), node.op_type()),
                            .domain = domain_of(node.domain()),
                            .overload = newer_text(node, node_overload),
                            .inputs = {node.input().begin(), node.input().end()},
                            .outputs = {node.output().begin(), node.output().end()}};
        for (const auto& attribute : node.attribute()) operation.attributes[attribute.name()] = value(attribute);
        for (const Body* subgraph : subgraphs_of(operation)) operation.captures.merge(free_names(*subgraph));
        for (const auto& entry : newer_messages<onnx::StringStringEntryProto>(node, node_metadata))
            if (entry->key() == "pkg.torch.onnx.name_scopes") operation.exported_scopes = entry->value();
        return operation;
    }

    Body body(const onnx::GraphProto& graph) const {
        Body body;
        body.operations.reserve(graph.node_size());
        for (const auto& node : graph.node()) body.operations.push_back(operation(node));
        for (const auto& tensor : graph.initializer()) body.initializers[tensor.name()] = data(tensor);
        for (const auto& tensor : graph.sparse_initializer()) body.initializers[tensor.values().name()] = data(tensor);
        for (const auto& input : graph.input())
            if (!body.initializers.contains(input.name())) body.inputs.push_back(declared(input));
        for (const auto& output : graph.output()) body.outputs.push_back(declared(output));
        for (const auto& value : graph.value_info()) body.hints[value.name()] = declared(value);
        return body;
    }

    Function function(const onnx::FunctionProto& from, Opsets inherited) const {
        Function function{.opsets = opsets_of(from.opset_import())};
        function.opsets.merge(inherited);
        Body& body = function.body;
        for (const auto& node : from.node()) body.operations.push_back(operation(node));
        for (const std::string& input : from.input()) body.inputs.push_back({input});
        for (const std::string& output : from.output()) body.outputs.push_back({output});
        for (const auto& value : newer_messages<onnx::ValueInfoProto>(from, function_value_info))
            body.hints[value->name()] = declared(*value);
        for (const auto& attribute : newer_messages<onnx::AttributeProto>(from, function_defaults))
            function.defaults[attribute->name()] = Converter{attribute, external}.value(*attribute);
        return function;
    }
};

enum class Outline { Whole, Truncated, Foreign };

/// Judges a file by its outermost fields. A model starts with its IR version, and its graph is most of the rest.
Outline outline_of(std::string_view bytes) {
    constexpr uint32_t version_tag = 1 << 3, number = 0, sized = 2;
    Protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                         static_cast<int>(bytes.size()));
    uint64_t value = 0;
    if (input.ReadTag() != version_tag || !input.ReadVarint64(&value) || value > 100) return Outline::Foreign;
    while (input.CurrentPosition() < std::ssize(bytes)) {
        const uint32_t tag = input.ReadTag(), encoding = tag & 7;
        const bool was_read = input.ReadVarint64(&value);
        if (!was_read && input.CurrentPosition() >= std::ssize(bytes) - 1) return Outline::Truncated;
        if (!was_read || tag == 0 || (encoding != number && encoding != sized)) return Outline::Foreign;
        if (encoding == sized && (value > INT_MAX || !input.Skip(static_cast<int>(value)))) return Outline::Truncated;
    }
    return Outline::Whole;
}

std::shared_ptr<const onnx::ModelProto> parse(const Path& path) {
    const MappedFile file(path);
    const std::string_view bytes = file.bytes();
    if (bytes.size() > INT_MAX)
        fail("{} is not an ONNX model: those end at 2 GiB, and keep larger weights as external data", path.string());
    Protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                         static_cast<int>(bytes.size()));
    input.SetRecursionLimit(deepest_message);
    check_census(bytes, path.string());
    const auto model = std::make_shared<onnx::ModelProto>();
    const bool parsed = model->ParseFromCodedStream(&input) && input.ConsumedEntireMessage();
    const bool has_opsets = model->opset_import_size() > 0 || model->ir_version() < 3;
    if (parsed && model->has_graph() && has_opsets) return model;

    const Outline outline = outline_of(bytes);
    if (outline == Outline::Truncated)
        throw Error(Diagnostic{fmt::format("{} is truncated: it ends after {} bytes, in the middle of the model",
                                           path.string(), bytes.size()),
                               {},
                               {"download or export it again"}});
    if (outline == Outline::Foreign) fail("{} is not an ONNX model", path.string());
    if (!parsed) fail("{} is damaged", path.string());
    fail("{} is truncated, or is not an ONNX model: it has no {}", path.string(),
         model->has_graph() ? "opsets" : "graph");
}

}  // namespace

const Function* File::function_of(const Operation& operation) const {
    const auto found = functions.find({operation.type, operation.overload});
    return found == functions.end() ? nullptr : &found->second;
}

File read_onnx(const Path& path) {
    const Protobuf::LogSilencer quiet;
    const std::shared_ptr<const onnx::ModelProto> model = parse(path);
    File file{model->producer_name(), opsets_of(model->opset_import())};
    if (!model->producer_version().empty()) file.producer += " " + model->producer_version();
    if (file.opsets.empty()) file.opsets[""] = 1;
    const Converter converter{model, file.external};
    file.graph = converter.body(model->graph());
    for (const auto& function : model->functions())
        file.functions[{qualified(function.domain(), function.name()), newer_text(function, function_overload)}] =
            converter.function(function, file.opsets);
    return file;
}

std::vector<const Body*> subgraphs_of(const Operation& operation) {
    std::vector<const Body*> subgraphs;
    for (const auto& [name, value] : operation.attributes)
        if (const auto* subgraph = std::get_if<std::shared_ptr<const Body>>(&value))
            subgraphs.push_back(subgraph->get());
    return subgraphs;
}

}  // namespace Mln::Onnx
