#include "codegen/weights_section.hpp"

#include <elf.h>
#include <mln/c/abi.h>

#include <cstring>
#include <string_view>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

template <typename T>
T read_at(std::string_view bytes, size_t offset) {
    T value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

/// Points the header of the weights section at other bytes of the file.
template <typename FileHeader, typename SectionHeader>
void move_weights(std::string& object, uint64_t offset, uint64_t size) {
    const auto file = read_at<FileHeader>(object, 0);
    const auto position = [&](size_t section) { return file.e_shoff + section * file.e_shentsize; };
    const uint64_t names = read_at<SectionHeader>(object, position(file.e_shstrndx)).sh_offset;
    for (size_t section = 0; section < file.e_shnum; ++section) {
        auto header = read_at<SectionHeader>(object, position(section));
        const std::string_view name = &object[names + header.sh_name];
        if (name != weights_section && name != far_weights_section) continue;
        header.sh_offset = offset;
        header.sh_size = size;
        std::memcpy(&object[position(section)], &header, sizeof header);
        return;
    }
    bug("the object has no section {}", weights_section);
}

}  // namespace

std::string object_before_weights(std::string object, int64_t weight_bytes) {
    object.resize((object.size() + MLN_ALIGNMENT - 1) / MLN_ALIGNMENT * MLN_ALIGNMENT);
    if (object[EI_CLASS] == ELFCLASS32)
        move_weights<Elf32_Ehdr, Elf32_Shdr>(object, object.size(), weight_bytes);
    else
        move_weights<Elf64_Ehdr, Elf64_Shdr>(object, object.size(), weight_bytes);
    return object;
}

}  // namespace Mln
