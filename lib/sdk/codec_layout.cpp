#include "sdk/codec_layout.hpp"

#include <algorithm>

#include "sdk/tracer.hpp"

namespace Mln::Sdk {
namespace {

using Components = std::vector<Codec::Component>;

/// A codec is traced as a model is. This is the root, and the owner of the operations that the codec is given.
class Fragment final : public Module {
public:
    using Body = std::function<std::vector<Tensor>(Operations&, std::span<const Tensor>)>;

    Fragment(std::string role, Body body) : body_(std::move(body)) { name = std::move(role); }

    Graph traced(std::vector<Tensor> inputs, const CodecQuery& query) {
        constexpr int64_t longest_extent = 1 << 20;
        std::vector<Dimension> dimensions;
        for (const Index& extent : query.shape)
            if (!extent.constant()) dimensions.push_back({extent.text(), 1, longest_extent});
        const Specialization signature{"forward", std::move(inputs)};
        return trace(*this, {&signature, 1}, dimensions);
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        inputs_.assign(inputs.begin(), inputs.end());
        std::vector<Tensor> results = body_(operations, inputs);
        // A graph needs an output, so one that nothing will read stands in for an answer of none.
        answered = !results.empty();
        return answered ? results : inputs_;
    }

    Tensor input(std::string_view wanted) const {
        std::vector<std::string> names;
        for (const Tensor& each : inputs_) {
            if (each.name() == wanted) return each;
            names.push_back(each.name());
        }
        fail("it has no component {}, only {}", quote(wanted), join_as(names, quote));
    }

    bool answered = false;

private:
    Body body_;
    std::vector<Tensor> inputs_;
};

void check_components(const Components& components) {
    if (components.empty()) fail("it lists no components");
    for (const auto& [name, dtype, length] : components) {
        if (!is_identifier(name))
            fail("{} cannot name a component: use letters, digits and underscores, and no digit first", quote(name));
        if (std::ranges::count(components, name, &Codec::Component::name) > 1)
            fail("it lists the component {} twice", quote(name));
        if (dtype == DType::Bool || bits_of(dtype) < 8 || bits_of(dtype) > 32)
            fail("its component {} is of {}, but must have numbers of 8 to 32 bits; pack narrower codes into u8",
                 quote(name), name_of(dtype));
        if (length < 1 || length > std::numeric_limits<int32_t>::max())
            fail("its component {} has {} elements in a row", quote(name), length);
    }
}

std::vector<Tensor> tensors_of(const Components& components, Shape shape) {
    std::vector<Tensor> tensors;
    for (const auto& [name, dtype, length] : components) {
        shape.back() = length;
        tensors.emplace_back(name, dtype, shape);
    }
    return tensors;
}

void require_types(std::string_view function, std::span<const Tensor> given, std::span<const Tensor> wanted) {
    const auto types = [](std::span<const Tensor> tensors) {
        return join_as(tensors, [](const Tensor& each) { return text_of(each); });
    };
    if (types(given) != types(wanted)) fail("its {} gives {}, but must give {}", function, types(given), types(wanted));
}

/// Readers work out each element where they need it. Any other operation would need the whole tensor in memory.
void require_fusible(const Graph& decode) {
    constexpr std::array light{Category::Boundary, Category::Source, Category::Elementwise, Category::Movement,
                               Category::Decoding};
    for (const NodeId id : decode.nodes())
        if (const Node& node = decode.node(id);
            std::ranges::count(light, decode.category(id)) == 0 || node.results.size() > 1)
            fail(
                "its decode uses {}, which cannot be fused into a reader; use elementwise operations, those that move "
                "elements and have one result, UnpackBits and BlockDequantize",
                name_of(node.opcode));
}

Graph trace_decode(Codec& codec, const CodecQuery& query, const Weight& weight, const Components& components) {
    Fragment fragment("decode", [&](Operations& operations, std::span<const Tensor>) {
        const std::vector<Tensor> values{codec.decode(operations, weight, query.dtype).named("")};
        require_types("decode", values, std::array{Tensor(query.dtype, weight.shape)});
        return values;
    });
    return fragment.traced(tensors_of(components, weight.shape), query);
}

std::optional<Graph> trace_encode(Codec& codec, const CodecQuery& query, const Weight& weight,
                                  const Components& components) {
    Fragment fragment("encode", [&](Operations& operations, std::span<const Tensor> values) {
        std::vector<Tensor> parts = codec.encode(operations, values.front(), query.scheme);
        if (!parts.empty()) require_types("encode", parts, tensors_of(components, weight.shape));
        for (Tensor& part : parts) part = part.named("");
        return parts;
    });
    Graph graph = fragment.traced({Tensor("values", DType::Float32, weight.shape)}, query);
    if (graph.region_count() > 1) fail("its encode may not branch or loop");
    return fragment.answered ? std::optional(std::move(graph)) : std::nullopt;
}

}  // namespace

Tensor Codec::component(Operations& operations, std::string_view name) {
    const auto* fragment = dynamic_cast<const Fragment*>(&Access::owner_of(operations));
    if (!fragment || fragment->name != "decode") fail("component() is for the operations that decode is given");
    return fragment->input(name);
}

}  // namespace Mln::Sdk

namespace Mln {

using Sdk::Codec;

std::string text_of(const CodecQuery& query) {
    const auto number = [](auto field) { return static_cast<int>(field); };
    const Codec::Scheme& scheme = query.scheme;
    return fmt::format("{} {} {} {} {} {} {}", number(scheme.scope), number(scheme.lifetime), number(scheme.update),
                       number(scheme.residency), quote(query.key), text_of(query.shape), name_of(query.dtype));
}

CodecQuery parse_codec_query(std::string_view text) {
    Lexer lexer(text);
    const auto read = [&]<typename Field>(Field& field) { field = static_cast<Field>(lexer.integer()); };
    Codec::Scheme scheme;
    read(scheme.scope);
    read(scheme.lifetime);
    read(scheme.update);
    read(scheme.residency);
    return {scheme, lexer.string(), lexer.shape(), lexer.dtype()};
}

CodecLayout lay_out(Codec& codec, CodecQuery query) {
    query.scheme.format = &codec;
    Sdk::Weight weight{query.key, {}};
    for (const Index& extent : query.shape) weight.shape.push_back(Sdk::Access::extent_of(extent));
    if (auto refusal = codec.refusal(weight, query.scheme)) return {std::move(refusal)};

    CodecLayout layout{.components = codec.components(weight, query.scheme)};
    Sdk::check_components(layout.components);
    layout.decode = Sdk::trace_decode(codec, query, weight, layout.components);
    Sdk::require_fusible(*layout.decode);
    if (query.is_weight()) return layout;
    layout.encode = Sdk::trace_encode(codec, query, weight, layout.components);
    if (!layout.encode) return {"it has no graph encode, so it is for weights only"};
    return layout;
}

int64_t bytes_in_row(const Codec::Component& component) {
    return component.length * bits_of(component.dtype) / 8;
}

EncodedRows blank_rows(std::span<const Codec::Component> components, int64_t count) {
    EncodedRows rows;
    for (const Codec::Component& component : components) rows.emplace_back(count * bytes_in_row(component), '\0');
    return rows;
}

void for_each_row(std::span<const Codec::Component> components, EncodedRows& rows,
                  const std::function<void(const Codec::Row&, size_t)>& use) {
    std::vector<std::byte*> starts(components.size());
    const size_t count = rows.front().size() / bytes_in_row(components.front());
    for (size_t row = 0; row < count; ++row) {
        for (size_t i = 0; i < starts.size(); ++i)
            starts[i] = reinterpret_cast<std::byte*>(rows[i].data()) + row * bytes_in_row(components[i]);
        use({components, starts}, row);
    }
}

EncodedRows encode_rows(const Codec& codec, std::span<const Codec::Component> components, std::span<const float> values,
                        size_t length) {
    EncodedRows rows = blank_rows(components, static_cast<int64_t>(values.size() / length));
    for_each_row(components, rows, [&](const Codec::Row& row, size_t number) {
        codec.encode_row(values.subspan(number * length, length), row);
    });
    return rows;
}

}  // namespace Mln
