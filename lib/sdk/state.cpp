// Declared state, and the two modules that a decoder keeps its state in.
#include <mln/sdk/nn/kv_cache.hpp>

#include <algorithm>

#include "sdk/emitter.hpp"

namespace Mln::Sdk {
namespace {

std::string path_of(const Module& owner, std::string_view name) {
    return fmt::format("{}.{}", owner.path(), name);
}

}  // namespace

Tensor StateTrace::read(const std::string& path, const StateRegistry::State& state) {
    if (const auto found = written_.find(path); found != written_.end()) return found->second;
    if (const auto found = inputs_.find(path); found != inputs_.end()) return found->second;
    const Mln::Shape shape = tracer_.indices(state.shape);
    for (const Index& extent : shape)
        if (extent.constant().value_or(-1) < 0) fail("{}: a state's shape must be sizes, but has {}", path, extent);
    const Attributes type{{"dtype", std::string(name_of(state.dtype))}, {"shape", shape}, {"state", int64_t{1}}};
    return inputs_.emplace(path, tracer_.append({Opcode::Input, {}, type, path, path}, {})).first->second;
}

void StateTrace::finish() const {
    for (const auto& [path, value] : written_)
        tracer_.append_effect({Opcode::Output, {}, {{"state", int64_t{1}}}, path, path}, value);
}

bool StateRegistry::contains(std::string_view name) const {
    return std::ranges::count(entries_, name, &Entry::name) != 0;
}

Tensor StateRegistry::at(const NameAtSite& name) const {
    return name.site.run(
        [&] { return Tracer::of(owner_).states().read(path_of(owner_, name.text), find(name.text).state); });
}

void StateRegistry::replace(const NameAtSite& name, const Tensor& value) {
    const Tensor old = at(name);
    const std::string path = path_of(owner_, name.text);
    name.site.run([&] {
        if (value.dtype() != old.dtype() || value.shape() != old.shape())
            fail("the state {} is {}, so {} cannot replace it", path, text_of(old), text_of(value));
        Tracer::of(owner_).states().write(path, value);
    });
}

void StateRegistry::update(const NameAtSite& name, const Tensor& region, const Shape& offsets) {
    const Tensors operands{at(name), region};
    Operations operations(owner_);
    const auto write = [&](Emitter& emit) {
        return emit.helper(Opcode::UpdateRegion, operands, {{"offsets", emit.indices(offsets)}});
    };
    replace(name, name.site.run([&] { return Emitter::run(operations, "update", operands, write); }));
}

namespace Nn {

Position::Position(const Extent& capacity) : capacity_(capacity) {
    states.insert("count", {{1}, DType::Int64});
}

Span Position::advance(const Extent& count) {
    Tracer& tracer = Tracer::of(*this);
    if (tracer.states().is_written(path_of(*this, "count")))
        fail("{} advances twice in one call; advance it once, and hand the span to every layer", path());
    const Tensor before = states.at("count");
    Index end;
    const Tensor after = Emitter::run(operations, "advance", {before}, [&](Emitter& emit) {
        const Mln::Shape extents = emit.indices({count, capacity_});
        const int64_t capacity = extents[1].constant().value_or(0);
        if (capacity < 1) fail("its capacity must be a number above 0, not {}", extents[1]);
        const Tensor step = emit.helper(Opcode::Extents, {}, {{"values", Mln::Shape{extents[0]}}});
        const Tensor sum = emit.main(Opcode::Add, {before, step});
        end = tracer.find_dimension({make_identifier(path()), 1, capacity}, sum, path());
        return sum;
    });
    states.replace("count", after);
    const Extent actual = Access::extent_of(tracer.indices({count})[0]);
    return {Access::extent_of(end) - actual, actual};
}

KvCache::KvCache(const Options& options) : options_(options) {
    for (const char* cache : {"keys", "values"})
        states.insert(cache, {{options.batch, options.heads, 1, options.capacity, options.head_size}});
}

Tensor KvCache::attend(const Tensor& query, const Tensor& key, const Tensor& value, const Span& span) {
    return Emitter::run(operations, "attention", {query, key, value}, [&](Emitter& emit) {
        if (options_.scale == 0.0) fail("the scale cannot be 0; leave it out for 1 / sqrt(head_size)");
        const Mln::Shape cached = emit.indices({options_.batch, options_.heads, span.count, options_.head_size});
        const Index &batch = cached[0], &heads = cached[1], &count = cached[2], &size = cached[3];
        const auto batched = [&](const Tensor& tensor) {
            Mln::Shape shape = emit.indices(tensor.shape());
            if (shape.size() == 3) shape.insert(shape.begin(), 1);
            return shape;
        };
        if (batched(key) != cached || batched(value) != cached)
            fail("keys and values must be [batch, heads, tokens, head_size], which is {}", Mln::text_of(cached));
        const Index group = query.shape().size() < 3 ? 0 : emit.indices({query.extent(-3)})[0] / heads;
        if (batched(query) != Mln::Shape{batch, heads * group, count, size})
            fail("queries must be as the keys are, but for having a multiple of {} heads", heads);

        const auto reshaped = [&](const Tensor& tensor, const Mln::Shape& shape) {
            return emit.helper(Opcode::Reshape, {tensor}, {{"shape", shape}});
        };
        const Index start = emit.indices({span.start})[0];
        const auto appended = [&](const char* cache, const Tensor& fresh) {
            const Tensors operands{states.at(cache), reshaped(fresh, {batch, heads, 1, count, size})};
            const Tensor all =
                emit.helper(Opcode::UpdateRegion, operands, {{"offsets", Mln::Shape{0, 0, 0, start, 0}}});
            states.replace(cache, all);
            const Mln::Shape filled{batch, heads, 1, start + count, size};
            return emit.helper(Opcode::Slice, {all}, {{"begin", Mln::Shape(filled.size())}, {"size", filled}});
        };
        const Tensors operands{reshaped(query, {batch, heads, group, count, size}), appended("keys", key),
                               appended("values", value)};
        const Attributes rule{{"scale", options_.scale.value_or(0.0)}, {"causal", Mln::Shape{start}}};
        return reshaped(emit.main(Opcode::Attention, operands, rule), emit.indices(query.shape()));
    });
}

}  // namespace Nn
}  // namespace Mln::Sdk
