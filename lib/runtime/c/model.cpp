#include "runtime/c/model.hpp"

#include "runtime/c/boundary.hpp"
#include "support/lexer.hpp"

using namespace Mln;
using namespace Mln::CApi;

int mln_model_load(const char* path, const mln_model_options* options, mln_model** model) {
    return guarded([&] {
        mln_model*& result = result_place(model);
        const mln_model_options given = read_options(options);
        auto loaded = std::make_shared<const LoadedModel>(required(path, "the path"), text_or_none(given.cpu));
        if (given.check_weights != 0) loaded->artifact().check_weights();
        result = new mln_model{std::move(loaded)};
    });
}

void mln_model_free(mln_model* model) {
    delete model;
}

int mln_model_check_weights(const mln_model* model) {
    return guarded([&] { required(model, "the model")->loaded->artifact().check_weights(); });
}

int mln_model_describe(const mln_model* model, const mln_model_info** info) {
    return guarded([&] {
        const mln_model_info*& result = result_place(info);
        result = &required(model, "the model")->description.info();
    });
}

int mln_model_find_graph(const mln_model* model, const char* name, const mln_graph_info** graph) {
    return guarded([&] {
        const mln_graph_info*& result = result_place(graph);
        const LoadedModel& loaded = *required(model, "the model")->loaded;
        result = model->description.info().graphs[loaded.position_of(loaded.entrypoint(text_or_none(name)))];
    });
}

int mln_model_find_asset(const mln_model* model, const char* name, const mln_asset_info** asset) {
    return guarded([&] {
        const mln_asset_info*& result = result_place(asset);
        const mln_model_info& info = required(model, "the model")->description.info();
        const std::string_view wanted = required(name, "the asset's name");
        const std::span assets(info.assets, info.asset_count);
        if (const auto found = std::ranges::find(assets, wanted, &mln_asset_info::name); found != assets.end()) {
            result = *found;
            return;
        }
        std::vector<std::string> names(assets.size());
        std::ranges::transform(assets, names.begin(), &mln_asset_info::name);
        throw Fault(MLN_NOT_FOUND,
                    {fmt::format("{} has no asset {}", info.name, quote(wanted)), {}, suggest(wanted, names)});
    });
}
