// Applies steps and passes to graphs given as text, and checks what must hold after any of them.
#pragma once

#include <gmock/gmock.h>

#include "passes/passes.hpp"

namespace Mln::Test {

/// A step, without the types of its elements.
struct Request {
    std::string type;
    std::vector<NodeId> nodes;
    std::map<std::string, Parameter> parameters = {};
};

/// A graph with one entrypoint of these nodes, which may use the dimension n, from 1 to 8.
Graph graph_of(std::string_view nodes);
/// The text of a node that is one integer.
std::string literal(int id, const std::string& dtype, int64_t value);
/// For each kernel that the first entrypoint calls, its origins with blanks between.
std::vector<std::string> origins_of_calls(const Graph& graph);

Refusal try_step(Recorder<Graph>& recorder, const Request& request);
void run_pass(Recorder<Graph>& recorder, std::string_view name);

/// Expects that the graph verifies and still computes what `before` does, and that the steps round-trip and replay.
/// `tolerance` is a share of the largest output.
void expect_sound(const Graph& before, const Recorder<Graph>& recorder, double tolerance = 1e-5);

/// Expects sound steps that give `after`, in which types may be left out.
void expect_steps(std::string_view before, const std::vector<Request>& requests, std::string_view after,
                  double tolerance = 1e-5);
/// Expects sound steps, and gives the graph after them.
Graph graph_after(std::string_view nodes, const std::vector<Request>& requests, double tolerance = 1e-5);
/// The same as text. By default the steps must keep every bit.
std::string text_after(std::string_view nodes, const std::vector<Request>& requests, double tolerance = 0);

/// Expects a refusal with `reason` in it, and the graph as it was.
void expect_refusal(std::string_view nodes, const Request& request, const std::string& reason);

}  // namespace Mln::Test
