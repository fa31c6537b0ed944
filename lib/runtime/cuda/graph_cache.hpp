// CUDA graphs for the runs of commands that recur.
#pragma once

#include "runtime/cuda/commands.hpp"

namespace Mln::Cuda {

/// Building a graph costs more than issuing its commands, so a run gets one only when it is seen for the second time.
class GraphCache {
public:
    static constexpr size_t most_graphs = 64;

    explicit GraphCache(SharedContext context) : context_(std::move(context)), capturing_(make_stream(context_)) {}

    /// Null if the commands are to be issued one by one. The context must be current.
    Executable graph_for(Commands& commands);
    /// For when memory that graphs may refer to is freed.
    void clear();

private:
    struct Built {
        std::vector<uint64_t> words;
        Owned<Executable> executable;
        uint64_t used;
    };
    struct Sighting {
        size_t hash;
        uint64_t time;
    };

    /// Notes a run that has no graph, and returns when it was last seen; 0 if that is not known.
    uint64_t note(const Commands& commands);
    bool make_room(uint64_t last_seen);
    Owned<Executable> build(Commands& commands);

    SharedContext context_;
    Owned<Stream> capturing_;  ///< The caller's may be the default stream, which cannot capture.
    std::vector<Built> graphs_;
    std::vector<Sighting> sightings_;
    uint64_t now_ = 0;  ///< Counts runs.
};

}  // namespace Mln::Cuda
