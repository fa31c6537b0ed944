// Telling what a file is by its content, and so which reader it needs.
#pragma once

#include "frontend/import/importer.hpp"

namespace Mln::Import {

/// How many a format can hold.
enum class Entrypoints { One, Several };

struct Reader {
    void (*import)(const Path& file, Builder& builder, Boundary& boundary, const SuppliedOperators& supplied);
    Summary (*summarize)(const Path& file);
    Entrypoints entrypoints;
};

/// Throws Error for a file that is no model, with what it is instead and what to do about it.
const Reader& reader_of(const Path& file);

/// Whether whoever named this path meant a model, and not a manifest or its folder. It may still be no model.
bool stands_for_model(const Path& path);

/// Whether the file is named as an artifact, or starts as one.
bool stands_for_artifact(const Path& path);

}  // namespace Mln::Import
