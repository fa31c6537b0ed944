// The cache's store, and the temporary folders that it and the outputs rely on.
#include "support/cache/cache.hpp"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>

#include "support/cache/store.hpp"
#include "support/error_of.hpp"
#include "support/input_log.hpp"
#include "support/jobs.hpp"
#include "support/scoped_variable.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

class Store : public testing::Test {
protected:
    static Path path_of(const std::string& key) { return entry_path(CacheKind::Kernels, key); }

    /// It takes one block of 4096 bytes.
    void keep_used_ago(const std::string& key, int hours) const {
        cache.keep(key, {key});
        fs::last_write_time(path_of(key), fs::file_time_type::clock::now() - std::chrono::hours(hours));
    }

    TemporaryFolder folder;
    const ScopedVariable place{"MLN_CACHE_DIR", folder.path().string()}, on{"MLN_BUILD_CACHE", "on"},
        size{"MLN_CACHE_SIZE", "16KiB"};
    const Cache cache{CacheKind::Kernels};
};

TEST(CacheKey, NoTwoSeriesRunTogether) {
    EXPECT_NE(CacheKey().add("ab", "c").digest(), CacheKey().add("a", "bc").digest());
    EXPECT_NE(CacheKey().add(1, 23).digest(), CacheKey().add(12, 3).digest());
    EXPECT_NE(CacheKey().add(Texts{"a"}, Texts{}).digest(), CacheKey().add(Texts{}, Texts{"a"}).digest());
    EXPECT_NE(CacheKey().add(std::optional(0)).digest(), CacheKey().add(std::optional<int>()).digest());
}

TEST_F(Store, GivesBackAnyBytes) {
    const Texts texts{"", std::string("\0\xff\n", 3), "last"};
    EXPECT_EQ(cache.find("key"), std::nullopt);
    cache.keep("key", texts);
    EXPECT_EQ(cache.find("key"), texts);
    EXPECT_EQ(Cache(CacheKind::Weights).find("key"), std::nullopt);
    EXPECT_EQ(Cache(CacheKind::Kernels, false).find("key"), std::nullopt);
}

TEST_F(Store, AnyDamageIsAMiss) {
    cache.keep("key", {"value"});
    const std::string whole = read_file(path_of("key"));
    for (size_t at = 0; at < whole.size(); ++at) {
        std::string flipped = whole;
        flipped[at] ^= 1;
        for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
            write_file(path_of("key"), damaged);
            EXPECT_EQ(cache.find("key"), std::nullopt) << at;
        }
    }
    write_file(path_of("other"), whole);
    EXPECT_EQ(cache.find("other"), std::nullopt);
}

TEST_F(Store, EvictsWhatWasUsedLongestAgo) {
    for (int hours = 4; hours > 0; --hours) keep_used_ago(std::to_string(hours), hours);
    EXPECT_TRUE(cache.find("4"));
    cache.keep("new", {"new"});
    EXPECT_TRUE(cache.find("4") && cache.find("1") && cache.find("new"));
    EXPECT_FALSE(cache.find("3"));

    cache.keep("large", {std::string(9000, 'x')});
    EXPECT_FALSE(cache.find("large"));
    EXPECT_TRUE(cache.find("new"));
}

TEST_F(Store, StaysBoundedAndRightUnderThreads) {
    cache.keep("first", {});
    write_file(folder.path() / "store-1/size", "damaged");
    run_jobs(200, 4, [&](size_t job) {
        const std::string key = std::to_string(job % 7);
        EXPECT_THAT(cache.remember([&] { return std::string(key); }, [&] { return Texts{key}; }), ElementsAre(key));
    });
    EXPECT_LE(store_usage(CacheKind::Kernels).bytes, cache_limit());
    clear_store();
    EXPECT_EQ(store_usage(CacheKind::Kernels).entries, 0);
}

TEST_F(Store, ClearingLeavesTheUsersOwnFiles) {
    const auto make = [&](char digit, const Texts& names) {
        Path made = folder.path() / "packages" / std::string(32, digit);
        create_directories(made);
        for (const std::string& name : names) write_file(made / name, "");
        return made;
    };
    const std::string hash(32, 'f');
    const Path old = make('0', {"inputs", hash, hash + ".stale"});
    const std::vector own{make('1', {"thesis"}), make('2', {"inputs", hash, "notes"}), make('3', {hash}),
                          make('4', {"inputs"})};
    clear_store();
    EXPECT_FALSE(exists(old));
    for (const Path& each : own) EXPECT_TRUE(exists(each) && !is_empty(each)) << each;
}

TEST(CacheSettings, BadValuesAreNamed) {
    for (const char* text : {"0", "-1", "1.5GB", "5 parsecs", "GB", "99999999999GB"}) {
        const ScopedVariable size("MLN_CACHE_SIZE", text);
        EXPECT_THAT(message_of(cache_limit), HasSubstr("MLN_CACHE_SIZE cannot be")) << text;
    }
    const ScopedVariable size("MLN_CACHE_SIZE", "3 mb"), on("MLN_BUILD_CACHE", "yes");
    EXPECT_EQ(cache_limit(), 3'000'000);
    EXPECT_THAT(message_of([] { is_cached(CacheKind::Builds); }), HasSubstr("on, packages or off"));
}

TEST(TemporaryFolders, ThoseOfAKilledProcessAreSweptAndNoOthers) {
    const TemporaryFolder outer;
    const Path& parent = outer.path();
    const TemporaryFolder living(parent);
    fs::create_directories(parent / ".mlnc-tmp-users/own");
    const pid_t child = fork();
    if (child == 0) {
        const TemporaryFolder abandoned(parent);
        write_file(abandoned.path() / "half", "written");
        raise(SIGKILL);
    }
    waitpid(child, nullptr, 0);
    const auto count = [&] { return std::distance(fs::directory_iterator(parent), {}); };
    EXPECT_EQ(count(), 3);
    // A process sweeps a parent once, so this is another spelling of it.
    EXPECT_TRUE(exists(TemporaryFolder(parent / ".").path()));
    EXPECT_EQ(count(), 2);
    EXPECT_TRUE(exists(living.path()) && exists(parent / ".mlnc-tmp-users/own"));
}

TEST(InputLog, NotesReadsButNotItsOwnWork) {
    const TemporaryFolder package;
    write_file(package.path() / "model", "");
    const InputLog log;
    const TemporaryFolder scratch;
    write_file(scratch.path() / "work", "");
    read_file(scratch.path() / "work");
    read_file(package.path() / "model");
    EXPECT_THAT(log.inputs(canonical(package.path())).files, ElementsAre(Field(&InputFile::name, "./model")));
    EXPECT_THAT(log.inputs({}).files, ElementsAre(Field(&InputFile::name, "model")));
}

}  // namespace
}  // namespace Mln
