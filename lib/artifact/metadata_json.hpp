// metadata.json, the first member of an artifact.
#pragma once

#include "artifact/application.hpp"
#include "artifact/metadata.hpp"

namespace Mln {

/// Format 2 adds found dimensions, format 3 device kernels, format 4 volatile weights, and format 5 applications.
constexpr int artifact_format_version = 5;

/// The first format that can say it all, so that older runtimes read what they can run.
int oldest_format_for(const Metadata& metadata, const Application& application = {});

struct MetadataFile {
    int64_t format_version = artifact_format_version;
    Metadata metadata;
    std::string code_checksum, weights_checksum;
    Application application;                         ///< Its bytes are neither written nor read.
    std::vector<std::string> application_checksums;  ///< One for each of its members, in their order.
};

/// The text also holds a checksum of the metadata itself.
std::string metadata_json(const MetadataFile& file);

/// Of a newer format, only the version is read. Throws Error with the reason if the text is damaged.
MetadataFile parse_metadata_json(std::string_view text);

}  // namespace Mln
