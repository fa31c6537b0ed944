// An orchestration that is an application on its own, and that another package nests.
#pragma once

#include <mln/sdk/orchestration.hpp>

class Suffix final : public Mln::Sdk::Orchestration {
public:
    struct Options {
        std::string text;
    };

    explicit Suffix(Options options = {}) : options_(std::move(options)) {}
    Mln::Buffer forward(Mln::Runtime::Session& session, Mln::Buffer input) override;

private:
    Options options_;
};
