// What a kernel must keep to if its bindings are to mean on a GPU what its loops mean in order.
#include <algorithm>

#include "loop/barriers.hpp"
#include "loop/instructions.hpp"
#include "loop/transformations/common.hpp"

namespace Mln {
namespace {

constexpr int64_t most_threads_along_z = 64;
constexpr std::array<int64_t, 3> most_blocks{INT32_MAX, 65535, 65535};
/// That of every architecture from sm_80 on.
constexpr int64_t most_shared_bytes = 99 << 10;
constexpr int64_t most_private_bytes = 512 << 10;
/// A warp has no more registers. Products and nests over fragments are written out, so this bounds their code too.
constexpr int64_t most_fragment_elements = 256 * warp_size, most_product_depth = 4096;

bool has_fragment_shape(const Shape& shape) {
    const auto is_whole = [](const Index& extent) {
        const int64_t size = extent.constant().value_or(0);
        return size > 0 && size <= most_fragment_elements && size % MatrixProduct::step == 0;
    };
    return shape.size() == 2 && std::ranges::all_of(shape, is_whole) &&
           product(shape).constant() <= most_fragment_elements;
}

/// How the threads of a block stand at a statement.
struct Standing {
    Scope scope;
    std::vector<const Loop*> teams;              ///< The loops around it that have axes of threads.
    std::map<std::string, size_t> teams_around;  ///< For each buffer of the launch, how many are around that.
    std::set<std::string> varying;               ///< The names whose values differ between threads.
    std::string divergence;                      ///< What keeps some threads from coming here, if anything.

    bool varies(const Index& index) const {
        return std::ranges::any_of(varying, [&](const std::string& name) { return index.uses(name); });
    }
    bool is_in(Binding binding) const { return std::ranges::count(teams, binding, &Loop::binding) > 0; }
};

/// Throws Error for the first broken rule.
class LaunchChecker {
public:
    explicit LaunchChecker(const Launch& launch) : launch_(launch) {}

    void run() {
        if (launch_.threads() > most_threads || launch_.block[2] > most_threads_along_z)
            fail("a block cannot have {} x {} x {} threads", launch_.block[0], launch_.block[1], launch_.block[2]);
        check_grid();
        check(launch_.statements, {launch_.scope});
        if (const int64_t bytes = shared_memory_of(launch_).bytes; bytes > most_shared_bytes)
            fail("a block would need {} bytes of shared memory, and may have {}", bytes, most_shared_bytes);
    }

private:
    void check_grid() {
        std::set<Binding> taken;
        for (const Statement* statement : perfect_nest(launch_.statements.front())) {
            const Loop& loop = *statement->as<Loop>();
            if (loop.kind != LoopKind::Map || !(is_grid(loop.binding) || is_thread(loop.binding))) break;
            if (!is_grid(loop.binding) || !taken.insert(loop.binding).second) continue;
            if (require_in_scope(loop.begin, launch_.scope) || require_in_scope(loop.end, launch_.scope))
                fail("the bounds of loop {} are not known when it is launched", loop.variable);
            if (const int64_t most = most_blocks[axis_of(loop.binding)];
                !launch_.scope.ranges.proves_at_most(loop.extent(), most))
                fail("loop {} may need more than {} blocks", loop.variable, most);
            grid_.insert(&loop);
        }
    }

    void check(std::span<const Statement> block, Standing at) const {
        for (const Statement& statement : block) {
            if (statement.as<Loop>()) check_loop(statement, at);
            if (const auto* branch = statement.as<If>()) check_branch(*branch, at);
            if (const auto* allocate = statement.as<Allocate>()) check_allocation(allocate->buffer, at);
            if (const auto* step = statement.as<Accumulate>()) check_accumulators(*step, at);
            if (statement.as<Barrier>()) require_everyone(fmt::format("barrier #{}", statement.id), at);
            for_each_access(statement, [&](const Access& access, Use use) { check_access(access, use, at); });
            if (const std::string* name = declared_name(statement);
                name && !statement.as<Allocate>() && !at.teams.empty())
                at.varying.insert(*name);
            at.scope.pass(statement);
        }
    }

    static void require_everyone(const std::string& what, const Standing& at) {
        if (!at.divergence.empty()) fail("{} keeps some threads from {}", at.divergence, what);
    }

    void check_branch(const If& branch, Standing at) const {
        if (at.varies(branch.condition)) at.divergence = fmt::format("the condition {} >= 0", branch.condition);
        check(branch.then_block, at);
        check(branch.else_block, at);
    }

    void check_allocation(const KernelBuffer& buffer, Standing& at) const {
        at.teams_around[buffer.name] = at.teams.size();
        const bool is_alone = at.teams.empty() && launch_.grid == std::array<Index, 3>{1, 1, 1};
        if (buffer.space == MemorySpace::Global && !is_alone)
            fail("every block or thread would need a {} of its own in global memory", buffer.name);
        if (buffer.space == MemorySpace::Global) return;
        const std::optional<int64_t> bytes = bytes_of(buffer.dtype, Shape{span_of(buffer)}).constant();
        if (bytes.value_or(-1) < 0) fail("{} is not in global memory, so its size must be a constant", buffer.name);
        if (buffer.space == MemorySpace::Private && bytes > most_private_bytes)
            fail("{} is larger than the {} bytes that a thread may have", buffer.name, most_private_bytes);
        if (buffer.space == MemorySpace::Fragment &&
            (buffer.dtype != DType::Float32 || !has_fragment_shape(buffer.shape)))
            fail("the fragment {} must be an f32 matrix of at most {} elements, with sides that are multiples of {}",
                 buffer.name, most_fragment_elements, MatrixProduct::step);
    }

    /// Every thread updates what is private, and only the first updates the rest.
    void check_accumulators(const Accumulate& step, const Standing& at) const {
        const auto is_private = [&](const Access& each) {
            return at.scope.buffers.at(each.buffer)->space >= MemorySpace::Private;
        };
        for (const Access& each : step.accumulators)
            if (launch_.threads() > 1 && is_private(each) != is_private(step.accumulators.front()))
                fail("{} and {} accumulate together, so both or neither must be private",
                     step.accumulators.front().buffer, each.buffer);
    }

    static void check_access(const Access& access, Use use, const Standing& at) {
        const KernelBuffer& buffer = *at.scope.buffers.at(access.buffer);
        const size_t outside = at.teams_around.contains(buffer.name) ? at.teams_around.at(buffer.name) : 0;
        const std::span teams = std::span(at.teams).subspan(outside);
        if (buffer.space == MemorySpace::Fragment) return check_fragment_access(access, buffer, teams);
        if (at.is_in(Binding::Cooperative)) {
            if (use == Use::Read ? buffer.space == MemorySpace::Private : buffer.space != MemorySpace::Shared)
                fail("a cooperative loop cannot {} {}", use == Use::Read ? "read" : "write", buffer.name);
            return;
        }
        if (use == Use::Read) return;
        if (buffer.space == MemorySpace::Shared && outside > 0)
            fail("{} is one for all threads, so only a cooperative loop may write it", buffer.name);
        const auto is_constant = [](const Index& subscript) { return subscript.constant().has_value(); };
        for (const Loop* team : teams) {
            const bool reduces = use == Use::Update && team->kind == LoopKind::Reduce;
            if (reduces && (buffer.space != MemorySpace::Private || !std::ranges::all_of(access.indices, is_constant)))
                fail("the threads of loop {} can reduce only into a fixed private element, not into {}", team->variable,
                     buffer.name);
            if (!reduces && buffer.space == MemorySpace::Private)
                fail("each thread of loop {} would write only a part of its own {}", team->variable, buffer.name);
        }
    }

    static void check_fragment_access(const Access& access, const KernelBuffer& buffer,
                                      std::span<const Loop* const> teams) {
        const Loop* rows = teams.size() == 1 && teams[0]->binding == Binding::Fragment ? teams[0] : nullptr;
        const Loop* columns = rows ? columns_of_nest(*rows, buffer.shape) : nullptr;
        if (!columns || access.indices != Shape{Index::variable(rows->variable), Index::variable(columns->variable)})
            fail("the fragment {} is used other than by a product, or element by element", buffer.name);
    }

    void check_loop(const Statement& statement, Standing at) const {
        const Loop& loop = *statement.as<Loop>();
        const std::string name = "loop " + loop.variable;
        if (loop.binding == Binding::Parallel) fail("{} is bound to a CPU's threads", name);
        if (is_grid(loop.binding) && !grid_.contains(&loop))
            fail("{} is not one of the maps that open a launch, each on an axis of its own", name);
        if (at.varies(loop.begin) || at.varies(loop.end)) at.divergence = name;
        if (launch_.exchanges(loop) || loop.binding == Binding::Pipelined) require_everyone(name, at);
        if (Pipeline unused; loop.binding == Binding::Pipelined) {
            if (const Refusal refusal = match_pipeline(loop, unused)) fail("{}", *refusal);
            if (loop.lanes < 2) fail("{} needs at least two stages", name);
        }
        if (loop.binding == Binding::Cooperative)
            enter_cooperation(statement, at);
        else if (axes_of(loop) != 0)
            enter_team(loop, at);
        if (loop.binding == Binding::Mma) return check_product(loop, at);
        at.scope.enter(statement);
        check(loop.body, std::move(at));
    }

    void enter_team(const Loop& loop, Standing& at) const {
        const std::string name = "loop " + loop.variable;
        for (const Loop* team : at.teams)
            if ((axes_of(*team) & axes_of(loop)) != 0)
                fail("loop {} already has the threads of {}", team->variable, name);
        const bool is_warp = !is_thread(loop.binding);
        const int64_t threads = is_warp ? warp_size : loop.lanes;
        if (threads != launch_.block[is_warp ? 0 : axis_of(loop.binding)])
            fail("{} has {} threads along an axis that has another number elsewhere", name, threads);
        if (loop.kind == LoopKind::For) fail("{} has to run in order", name);
        if (loop.kind == LoopKind::Reduce && loop.binding == Binding::ThreadX && threads % warp_size != 0)
            fail("{} reduces, so it needs whole warps", name);
        if (loop.binding == Binding::Fragment) check_fragment_nest(loop);
        if (is_warp || at.scope.ranges.simplify(loop.extent() % threads) != 0) at.divergence = name;
        at.varying.insert(loop.variable);
        at.teams.push_back(&loop);
    }

    static void check_fragment_nest(const Loop& rows) {
        const Loop* inner = rows.body.size() == 1 ? rows.body.front().as<Loop>() : nullptr;
        if (!inner || inner->binding != Binding::Serial || !columns_of_nest(rows, {rows.end, inner->end}) ||
            !has_fragment_shape({rows.end, inner->end}))
            fail("loop {} and a plain map in it do not run over whole fragments", rows.variable);
    }

    static void check_product(const Loop& loop, const Standing& at) {
        MatrixProduct product;
        if (const Refusal refusal = match_matrix_product(loop, at.scope.buffers, at.scope.ranges, product))
            fail("{}", *refusal);
        for (const Loop* map : {product.rows, product.columns})
            if (map->binding > Binding::Vector)
                fail("loop {} already has the threads of loop {}", loop.variable, map->variable);
        if (loop.end.constant() > most_product_depth)
            fail("loop {} runs more than {} times", loop.variable, most_product_depth);
        if (at.scope.buffers.at(product.result)->space != MemorySpace::Fragment ||
            at.teams_around.at(product.result) + 1 != at.teams.size())
            fail("{} is not a fragment of the warp that runs loop {}", product.result, loop.variable);
    }

    static void enter_cooperation(const Statement& statement, Standing& at) {
        const Loop& loop = *statement.as<Loop>();
        const std::string name = "loop " + loop.variable;
        if (loop.kind != LoopKind::Map || loop.begin != 0 || loop.end.constant().value_or(0) < 1)
            fail("{} is cooperative, so it must be a map from 0 to a constant", name);
        if (at.is_in(Binding::Cooperative)) {
            if (std::ranges::count(cooperative_nest(*at.teams.back()), &loop) == 0)
                fail("{} is not perfectly nested in the cooperative loop around it", name);
            return;
        }
        require_everyone(name, at);
        for (const std::string& used : names_in({&statement, 1}))
            if (at.varying.contains(used)) fail("{} is cooperative, but {} differs between threads", name, used);
        at.divergence = name;
        at.teams.push_back(&loop);
    }

    const Launch& launch_;
    std::set<const Loop*> grid_;
};

void check_host(const Kernel& kernel) {
    for (const Block* block : host_blocks(kernel))
        for (const Statement& statement : *block)
            if (const auto* loop = statement.as<Loop>();
                loop && loop->binding > Binding::Unroll && runs_on_host(statement))
                fail("loop {} has a launch inside, so it cannot be bound", loop->variable);
    if (const std::vector<ElementId> lost = stranded(kernel); !lost.empty())
        fail("{} would have to outlast its launch", *declared_name(*find_statement(kernel, lost.back())));
}

}  // namespace

Refusal launch_obstacle(const Kernel& kernel) {
    try {
        check_host(kernel);
        for (const Launch& launch : launches_of(kernel)) LaunchChecker(launch).run();
        return accepted;
    } catch (const Error& error) {
        return error.diagnostics().front().message;
    }
}

std::optional<std::string> broken_rule(const Kernel& kernel) {
    if (Refusal refusal = launch_obstacle(kernel)) return refusal;
    return missing_barrier(kernel);
}

}  // namespace Mln
