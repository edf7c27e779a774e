#include "output/arrow.h"

#include "output/cells.h"

namespace hive::output {
namespace {

constexpr size_t kGroupRows = 10000, kGroupTextBytes = 64 << 20;
constexpr int64_t kNullable = 2;

void put_bit(std::vector<uint8_t>& bits, size_t index, bool value) {
  if (index % 8 == 0) bits.push_back(0);
  bits.back() |= uint8_t(value << index % 8);
}

// What one exported schema or array owns. Its taker may move a child out and keep it longer.
template <class Node> struct Owned {
  ~Owned() {
    for (Node& child : children)
      if (child.release) child.release(&child);
  }
  static Owned& by(Node& node, size_t children, std::shared_ptr<const void> group) {
    auto* own = new Owned{std::move(group), std::vector<Node>(children)};
    for (Node& child : own->children) own->pointers.push_back(&child);
    node = {};
    node.n_children = int64_t(children), node.children = own->pointers.data();
    node.private_data = own;
    node.release = [](Node* n) { delete static_cast<Owned*>(n->private_data), n->release = {}; };
    return *own;
  }

  std::shared_ptr<const void> group;
  std::vector<Node> children;
  std::vector<Node*> pointers = {};
  const void* buffers[3] = {};
};

}  // namespace

RowGroup::RowGroup(std::vector<Column> columns)
    : columns_(std::move(columns)), values_(columns_.size()) {}

bool RowGroup::is_full() const { return rows_ >= kGroupRows || text_bytes_ >= kGroupTextBytes; }

void RowGroup::add(const Row& row) {
  for (size_t c = 0; c < columns_.size(); ++c) {
    const Cell cell = columns_[c].of(row);
    Values& values = values_[c];
    put_bit(values.present, rows_, cell.index()), values.missing += !cell.index();
    int64_t number = 0;
    if (const auto* whole = std::get_if<int64_t>(&cell)) number = *whole;
    if (const auto* real = std::get_if<double>(&cell)) std::memcpy(&number, real, sizeof number);
    if (const auto* raw = std::get_if<std::string_view>(&cell))
      values.text += as_text(*raw, room_), text_bytes_ += raw->size();
    switch (columns_[c].type) {
      case Column::kText: values.ends.push_back(int32_t(values.text.size())); break;
      case Column::kFlag: put_bit(values.flags, rows_, number); break;
      default: values.numbers.push_back(number);
    }
  }
  ++rows_;
}

void RowGroup::export_to(ArrowSchema& schema, ArrowArray& array, const std::shared_ptr<const RowGroup>& self) {
  Owned<ArrowSchema>::by(schema, self->columns_.size(), nullptr);
  schema.format = "+s", schema.name = "";
  const void** buffers = Owned<ArrowArray>::by(array, self->columns_.size(), nullptr).buffers;
  array.length = int64_t(self->rows_), array.n_buffers = 1, array.buffers = buffers;
  for (size_t c = 0; c < self->columns_.size(); ++c) {
    const Column::Type type = self->columns_[c].type;
    const Values& values = self->values_[c];
    ArrowSchema& field = *schema.children[c];
    Owned<ArrowSchema>::by(field, 0, nullptr);
    field.format = std::array{"u", "l", "b", "g"}[type];
    field.name = self->columns_[c].name, field.flags = kNullable;
    ArrowArray& child = *array.children[c];
    buffers = Owned<ArrowArray>::by(child, 0, self).buffers;
    child.length = array.length, child.null_count = values.missing;
    child.n_buffers = type == Column::kText ? 3 : 2, child.buffers = buffers;
    buffers[0] = values.missing ? values.present.data() : nullptr;
    buffers[1] = values.numbers.data(), buffers[2] = values.text.data();
    if (type == Column::kText) buffers[1] = values.ends.data();
    if (type == Column::kFlag) buffers[1] = values.flags.data();
  }
}

}  // namespace hive::output
