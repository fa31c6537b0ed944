// metadata.json, the first member of an artifact.
#pragma once

#include "artifact/metadata.hpp"

namespace Mln {

/// Format 2 adds found dimensions, format 3 device kernels, and format 4 volatile weights.
constexpr int artifact_format_version = 4;

/// The first format that can say it all, so that older runtimes read what they can run.
int oldest_format_for(const Metadata& metadata);

struct MetadataFile {
    int64_t format_version = artifact_format_version;
    Metadata metadata;
    std::string code_checksum, weights_checksum;
};

/// The text also holds a checksum of the metadata itself.
std::string metadata_json(const MetadataFile& file);

/// Of a newer format, only the version is read. Throws Error with the reason if the text is damaged.
MetadataFile parse_metadata_json(std::string_view text);

}  // namespace Mln
