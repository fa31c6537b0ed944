// Transformations by name, and the Replayer that applies recorded steps through them.
#pragma once

#include "transform/recorder.hpp"

namespace Mln {

template <typename IR>
class Registry {
public:
    struct Entry {
        /// Throws Error if the step's arguments are not the transformation's.
        Refusal (*apply)(Recorder<IR>&, const Step&);
        /// The step, read into the transformation and written out again.
        Step (*rewrite)(const Recorder<IR>&, const Step&);
        /// With its targets and the parameters that it needs, all 0 or empty.
        Step blank;
    };

    template <Transformation<IR>... Ts>
    static Registry of() {
        Registry registry;
        (registry.template add<Ts>(), ...);
        return registry;
    }

    std::vector<std::string> names() const {
        std::vector<std::string> names;
        names.reserve(entries_.size());
        for (const auto& [name, entry] : entries_) names.push_back(name);
        return names;
    }

    const Entry& at(const std::string& name) const {
        const auto found = entries_.find(name);
        if (found == entries_.end())
            throw Error(
                Diagnostic{fmt::format("no transformation is called \"{}\"", name), {}, suggest(name, names())});
        return found->second;
    }

private:
    template <typename T>
    static T read(const Step& step) {
        T transformation{};
        arguments_of(transformation).read(step);
        return transformation;
    }

    template <typename T>
    void add() {
        T blank{};
        entries_[std::string(T::name)] = {
            [](Recorder<IR>& recorder, const Step& step) { return recorder.try_apply(read<T>(step)); },
            [](const Recorder<IR>& recorder, const Step& step) { return recorder.describe(read<T>(step)); },
            arguments_of(blank).write(T::name),
        };
    }

    std::map<std::string, Entry> entries_;
};

/// Checks that reading and writing a step are inverses: what was written once reads and writes to itself.
template <typename IR>
Refusal check_round_trip(const Registry<IR>& registry, const Recorder<IR>& recorder, const Step& step) {
    const Step once = registry.at(step.type).rewrite(recorder, step);
    if (once.type != step.type) return refuse("{} is written back as {}", step.type, once.type);
    const Step twice = registry.at(once.type).rewrite(recorder, once);
    if (twice != once) return refuse("{} is written back as {}", text_of(once), text_of(twice));
    return accepted;
}

/// Strict: the first step that does not apply is an Error that names it. The steps before it stay applied.
template <typename IR>
class Replayer {
public:
    explicit Replayer(const Registry<IR>& registry) : registry_(registry) {}

    /// For messages, `subject` says what the IR is, and `first` which number the first of these steps has.
    void replay(Recorder<IR>& recorder, std::span<const Step> steps, std::string_view subject, size_t first = 1) const {
        for (size_t i = 0; i < steps.size(); ++i) {
            try {
                if (const Refusal refusal = apply(recorder, steps[i])) fail("{}", *refusal);
            } catch (const Error& error) {
                Diagnostic cause = error.diagnostics().front();
                cause.message = fmt::format("step {} of {}, {}, does not apply: {}", first + i, subject,
                                            text_of(steps[i]), cause.message);
                throw Error(std::move(cause));
            }
        }
    }

private:
    Refusal apply(Recorder<IR>& recorder, const Step& step) const {
        const auto& entry = registry_.at(step.type);
        for (const Element& target : step.subgraph) {
            const std::optional<std::string> type = element_type(recorder.ir(), target.id);
            if (type && *type != target.type)
                return refuse("element #{} has the type {}, not {}", target.id, *type, target.type);
        }
        if (Refusal refusal = check_round_trip(registry_, recorder, step)) return refusal;
        return entry.apply(recorder, step);
    }

    const Registry<IR>& registry_;
};

}  // namespace Mln
