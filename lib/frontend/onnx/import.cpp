// A stand-in until the reader is here. Replace the whole file.
#include "frontend/import/importer.hpp"

namespace Mln::Import {

[[gnu::weak]] void import_onnx(const Path& file, Builder& /*builder*/, Boundary& /*boundary*/) {
    fail("there is no reader for {} yet", file.string());
}

[[gnu::weak]] Summary summarize_onnx(const Path& file) {
    fail("there is no reader for {} yet", file.string());
}

}  // namespace Mln::Import
