// HMMER's serialized records: a size that counts itself, big-endian numbers, then strings.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace hive {

// Presence bits of an alignment's optional lines.
enum { kHasReference = 1, kHasMask = 2, kHasStructure = 4, kHasPosteriors = 8, kHasResidues = 16 };

// What a hit, a domain and an alignment have before their strings.
inline constexpr size_t kHitBytes = 109, kDomainBytes = 92, kAlignmentBytes = 45;

inline void swap_bytes(const void* from, void* to, size_t size) {
  for (size_t i = 0; i < size; ++i)
    static_cast<char*>(to)[i] = static_cast<const char*>(from)[size - 1 - i];
}

// Appends one record, whose size it fills in when it goes.
class RecordWriter {
 public:
  explicit RecordWriter(std::string& out) : out_(out), start_(out.size()) { numbers(uint32_t{0}); }
  RecordWriter(const RecordWriter&) = delete;
  ~RecordWriter() { put(&out_[start_], uint32_t(out_.size() - start_)); }

  template <class... T> void numbers(T... values) {
    char buffer[(sizeof values + ...)], *next = buffer;
    ((put(next, values), next += sizeof values), ...);
    out_.append(buffer, sizeof buffer);
  }
  void bytes(std::string_view data) { out_ += data; }
  void text(std::string_view data) { (out_ += data) += '\0'; }

 private:
  template <class T> static void put(char* at, T value) { swap_bytes(&value, at, sizeof value); }

  std::string& out_;
  const size_t start_;
};

}  // namespace hive
