#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "backends/opencl/driver/disk_cache.h"
#include "opencl/fixture.h"

namespace ulna::test {
namespace {

namespace fs = std::filesystem;

class OpenClCache : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = fs::temp_directory_path() / "ulna-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
  }
  void TearDown() override { fs::remove_all(folder_); }

  /// A file that is written again gets another inode.
  std::map<fs::path, ino_t> entries() const {
    std::map<fs::path, ino_t> found;
    for (const fs::path& path : fs::directory_iterator(folder_)) {
      struct stat status = {};
      stat(path.c_str(), &status);
      found[path] = status.st_ino;
    }
    return found;
  }

  static std::string read(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator(file), {}};
  }
  static void write(const fs::path& path, const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
  }

  void expect_right(const char* tune = "off") const {
    EXPECT_LT(error_of(two_blocks(), on_opencl({{"cache", folder_}, {"tune", tune}})), rounding);
  }

  fs::path folder_;
};

TEST_F(OpenClCache, FindsOnlyWholeEntriesOfTheSameKey) {
  const opencl::DiskCache cache(folder_);
  cache.store("first", "one");
  const fs::path path = entries().begin()->first;
  const std::string whole = read(path);
  for (size_t i = 0; i < whole.size(); ++i) {
    write(path, whole.substr(0, i));
    EXPECT_EQ(cache.find("first"), std::nullopt);
    write(path, std::string(whole).replace(i, 1, 1, static_cast<char>(whole[i] ^ 1)));
    EXPECT_EQ(cache.find("first"), std::nullopt);
  }
  fs::remove(path);
  cache.store("other", "two");
  fs::rename(entries().begin()->first, path);
  EXPECT_EQ(cache.find("first"), std::nullopt);
  write(path, whole);
  EXPECT_EQ(cache.find("first"), "one");
}

TEST_F(OpenClCache, BuildsOnceAndMendsDamage) {
  expect_right();
  const auto built = entries();
  EXPECT_EQ(built.size(), 2) << "one program packs weights, and both blocks share the other";
  expect_right();
  EXPECT_EQ(entries(), built);

  for (const auto& [path, inode] : built) fs::resize_file(path, fs::file_size(path) / 2);
  expect_right();
  for (const auto& [path, inode] : entries()) EXPECT_NE(inode, built.at(path));
}

TEST_F(OpenClCache, RebuildsABinaryThatTheDriverRejects) {
  expect_right();
  const opencl::DiskCache cache(folder_);
  std::vector<std::string> keys;
  for (const auto& [path, inode] : entries()) keys.emplace_back(read(path).c_str() + 16);
  for (const std::string& key : keys) {
    ASSERT_TRUE(cache.find(key));
    cache.store(key, std::string(256, '?'));
  }
  expect_right();
  for (const std::string& key : keys) EXPECT_NE(cache.find(key), std::string(256, '?'));
}

TEST_F(OpenClCache, WorksWithoutAWritableFolder) {
  write(folder_ / "file", "");
  EXPECT_LT(error_of(two_blocks(), on_opencl({{"cache", folder_ / "file/cache"}})), rounding);
}

TEST_F(OpenClCache, TunesOnRequestAndOnce) {
  expect_right("on");
  const auto tuned = entries();
  EXPECT_EQ(tuned.size(), 3);
  expect_right("on");
  EXPECT_EQ(entries(), tuned);
}

// Each entry's key is its whole source.
TEST_F(OpenClCache, NoTextOfAModelEntersASource) {
  const std::string text = "a_name_from_the_model";
  Builder builder;
  builder.set_label(std::make_shared<const std::string>(text));
  builder.output(text, residual_block(builder, builder.input(text, {DType::float32, picture})));
  EXPECT_LT(error_of(builder.graph(), on_opencl({{"cache", folder_}})), rounding);
  ASSERT_FALSE(entries().empty());
  for (const auto& [path, inode] : entries()) {
    EXPECT_NE(read(path).find("#define KERNEL"), std::string::npos);
    EXPECT_EQ(read(path).find(text), std::string::npos);
  }
}

}  // namespace
}  // namespace ulna::test
