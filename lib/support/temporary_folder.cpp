// A temporary folder is .mlnc-tmp-XXXXXX/files, and its owner holds a lock on .mlnc-tmp-XXXXXX/lock. The system drops
// the lock however the owner ends, so a later process can tell what a killed one has left, and remove it.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "support/descriptor.hpp"
#include "support/files.hpp"
#include "support/input_log.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = ".mlnc-tmp-";

struct Claim {
    Descriptor lock;
    pid_t process = getpid();  ///< A forked child that exits must leave the folder alone.
};

struct Claims {
    std::mutex mutex;
    std::map<Path, Claim> by_folder;
    std::set<Path> swept_parents;
};

/// It is never destroyed, as static folders may outlive any other object.
Claims& claims() {
    static Claims& all = *new Claims;
    return all;
}

/// The lock goes last, so that a removal that is cut short can be taken up again.
void remove_folder(const Path& outer) {
    std::error_code ignored;
    fs::remove_all(outer / "files", ignored);
    if (!fs::exists(outer / "files", ignored)) fs::remove(outer / "lock", ignored);
    fs::remove(outer, ignored);
}

void remove_if_abandoned(const Path& outer) {
    struct stat status{};
    if (lstat(outer.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) return;
    const Descriptor lock(outer / "lock", O_RDWR);
    if (!lock)
        rmdir(outer.c_str());
    else if (flock(lock.number(), LOCK_EX | LOCK_NB) == 0)
        remove_folder(outer);
}

void sweep_once(const Path& parent) {
    if (const std::scoped_lock lock(claims().mutex); !claims().swept_parents.insert(parent).second) return;
    std::error_code error;
    for (fs::directory_iterator each(parent, error), end; each != end; each.increment(error))
        if (each->path().filename().native().starts_with(prefix)) remove_if_abandoned(each->path());
}

/// Empty if another process took the new folder for abandoned before it was locked.
Path claim_folder(const Path& parent) {
    std::string outer = (parent / prefix).string() + "XXXXXX";
    if (!mkdtemp(outer.data())) fail_to("write in", parent);
    Path files = Path(outer) / "files";
    Descriptor lock(Path(outer) / "lock", O_RDWR | O_CREAT);
    // On a file system without locks this fails, and so does every attempt to sweep.
    if (lock) flock(lock.number(), LOCK_EX);
    if (!lock || mkdir(files.c_str(), 0700) != 0) {
        const int cause = errno;
        remove_folder(outer);
        if (cause == ENOENT) return {};
        fail_to("write in", parent, cause);
    }
    const std::scoped_lock adding(claims().mutex);
    claims().by_folder.emplace(files, Claim{std::move(lock)});
    return files;
}

/// Replacing a large file takes a while: the system starts to write the new one out, and frees the old one. This does
/// the first ahead, and puts the second off until the result is closed.
Descriptor prepare_replacement(const Path& file, const Path& destination) {
    Descriptor replaced(destination, O_PATH | O_NOFOLLOW);
    if (replaced) sync_file_range(Descriptor(file, O_RDONLY).number(), 0, 0, SYNC_FILE_RANGE_WRITE);
    return replaced;
}

}  // namespace

TemporaryFolder::TemporaryFolder(const Path& parent) {
    std::error_code error;
    fs::create_directories(parent, error);
    if (error) fail_to("create the folder", parent, error.value());
    sweep_once(parent);
    while (path_.empty()) path_ = claim_folder(parent);
    note_temporary(path_);
}

TemporaryFolder::~TemporaryFolder() {
    std::unique_lock lock(claims().mutex);
    const auto claim = claims().by_folder.extract(path_);
    lock.unlock();
    if (claim.mapped().process == getpid()) remove_folder(path_.parent_path());
}

void TemporaryFolder::publish() const {
    const std::vector<Path> files(fs::directory_iterator(path_), {});
    const auto destination = [&](const Path& file) { return path_.parent_path().parent_path() / file.filename(); };
    std::vector<Descriptor> replaced;
    for (const Path& file : files) {
        if (fs::is_directory(destination(file))) fail_to("write", destination(file), EISDIR);
        // So the renames follow each other within microseconds, and a kill seldom comes between them.
        if (Descriptor old = prepare_replacement(file, destination(file))) replaced.push_back(std::move(old));
    }
    for (const Path& file : files)
        if (std::rename(file.c_str(), destination(file).c_str()) != 0) fail_to("write", destination(file));
}

}  // namespace Mln
