// Cards let a database be opened without reading all of it, and without Python.
//
// A card says that a file, in the state that it had, was read without a fault or a warning, and
// where its arrays lie: in databases that were verified then, or in the card itself. It holds
// until one of those files changes or the machine restarts. Cards live in a fixed number of slots
// in the cache's folder, so they need no tidying. Any trouble means only that there is no card.
#pragma once

#include <string>

#include "run/files.h"
#include "search/segment.h"

namespace hive {

constexpr size_t kMaxCardBytes = 16 << 20;
constexpr size_t kMinCachedBytes = 1 << 20;  // a smaller file is parsed in a few milliseconds

// As the environment sets it. Empty if the cache is switched off.
std::string cache_folder();

struct Card {
  struct Piece {
    std::string path, stamp;  // empty for the card itself
    // Offset and length by name. A file with none, such as the program that read the others,
    // must only stay as it is.
    std::map<std::string, std::pair<uint64_t, uint64_t>> sections;
  };
  uint64_t letters = 0;
  bool repeats_names = false;
  std::vector<Piece> pieces;
  std::string source = {};  // the name of its one input file, unless it has others or a taxonomy
  std::shared_ptr<const std::string_view> data = {};      // of the card itself
  std::shared_ptr<const std::string_view> database = {};  // of the first piece, after `segments`

  static std::optional<Card> find(const std::string& path);
  // `stamp` is from before the file was read.
  void keep(const std::string& path, const std::string& stamp) const;
  // Throws if a file has changed.
  std::vector<std::shared_ptr<const Segment>> segments();
};

}  // namespace hive
