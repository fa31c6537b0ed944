// Less usual ways in which a package could use this release's headers. It is only compiled.
#include <mln/sdk/sdk.hpp>

#include <filesystem>

using namespace Mln::Sdk;

// Names that a model may well have, beside the SDK's.
struct State {
    Tensor hidden;
};
using States = std::vector<State>;
struct Codec : Module {};
struct Checkpoint {};
struct Setting {};
struct Hook {};
struct Export {};
struct Half {};
struct Dag {};
using Own = std::tuple<States, Codec*, Checkpoint, Setting, Hook, Export, Half, Dag>;

struct Cell : Module {
    States states;
    int specialization = 2;

    Tensor apply(const Tensor& x) { return operations.insert<Functional::Add>(x, specialization); }
    const Tensor& forward(Tensor&& x, std::unique_ptr<int> /*moved*/) {
        return states.emplace_back(State{apply(x)}).hidden;
    }
};

static_assert(std::is_invocable_r_v<Tensor, decltype(&Nn::Linear::forward), Nn::Linear&, Tensor>);
static_assert(std::is_invocable_r_v<Tensor, decltype(&Nn::Add::forward), Nn::Add&, Tensor, Tensor>);
static_assert(std::is_invocable_r_v<Extent, decltype(&Tensor::extent), Tensor, size_t>);

struct Model : Module {
    Model() {
        modules.insert<Cell>(std::filesystem::path("cell"));
        parameters.insert({"weight"}, {{}, {4, 4}});
    }

    Tensor forward(Tensor x, std::string_view name) {
        x = modules.forward<Cell>(name, parameters.at(name), std::make_unique<int>());
        x = operations.insert<Functional::Reshape>({x}, {2, 8});
        return Functional::Attention::build(operations, x, x, x, {});
    }
};

PUBLISH(graph, Model{})
