// Rows as Arrow's arrays, handed over through its C data interface.
#pragma once

#include "output/columns.h"

namespace hive::output {

// The interface fixes these two layouts.
struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  ArrowSchema **children, *dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};
struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  ArrowArray **children, *dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

// One record batch.
class RowGroup {
 public:
  explicit RowGroup(std::vector<Column> columns);

  void add(const Row& row);
  size_t size() const { return rows_; }
  bool is_full() const;
  // What is exported keeps the group alive until it is released. Add nothing afterwards.
  static void export_to(ArrowSchema&, ArrowArray&, const std::shared_ptr<const RowGroup>& group);

 private:
  struct Values {
    std::vector<uint8_t> present, flags;  // bits
    std::vector<int64_t> numbers;         // or the bytes of doubles
    std::vector<int32_t> ends = {0};
    std::string text;
    int64_t missing = 0;
  };

  const std::vector<Column> columns_;
  std::vector<Values> values_;
  size_t rows_ = 0, text_bytes_ = 0;
  std::string room_;
};

}  // namespace hive::output
