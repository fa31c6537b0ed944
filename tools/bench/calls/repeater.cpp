// Calls the graph over and over from orchestration. The input is the count, as 8 bytes, and then the graph's input.
#include <mln/sdk/orchestration.hpp>

#include <cstdint>

class Repeater final : public Mln::Sdk::Orchestration {
public:
    Mln::Buffer forward(Mln::Runtime::Session& session, Mln::Buffer input) override {
        const auto elements = input.bytes().subspan(sizeof(uint64_t));
        Mln::Buffer output;
        for (auto count = input.read<uint64_t>(); count > 0; --count)
            output = session.invoke("model.forward", elements);
        return output;
    }
};

ENTRYPOINT(Repeater)
