// Owns two decoders, and answers with the capacity of the graph that it is asked about.
#include <mln/sdk/orchestration.hpp>

#include <string>

#include "layers/decoder.hpp"

struct Application final : Mln::Sdk::Orchestration {
    Application() {
        modules.insert<Decoder>("small", 4);
        modules.insert<Decoder>("large", 9);
    }

    Mln::Buffer forward(Mln::Runtime::Session& session, Mln::Buffer name) override {
        const auto graph = session.graph(modules.entrypoint(name.text()));
        return Mln::Buffer(std::to_string(graph ? graph->capacity.value_or(0) : 0));
    }
};

ENTRYPOINT(Application)
