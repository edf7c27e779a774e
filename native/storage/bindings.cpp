// What writes, indexes and copies the segments of a database, for Python.
#include <cerrno>
#include <deque>
#include <system_error>

#include "input/index.h"
#include "python.h"
#include "search/segment.h"
#include "storage/entries.h"
#include "storage/names.h"
#include "storage/subset.h"

namespace hive {
namespace {

using input::PackedBlock;
using input::SequenceIndex;

// Threads without the GIL may be the last to hold the subset.
struct SubsetHandle {
  std::shared_ptr<const Subset> subset;
};

// Views of Python's buffers, for the length of one call.
class Views {
 public:
  Views() = default;
  Views(const Views&) = delete;
  ~Views() {
    for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
  }
  template <class View = std::string_view> View of(nb::handle object) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_SIMPLE)) throw nb::python_error();
    buffers_.push_back(buffer);
    return View(std::string_view(static_cast<const char*>(buffer.buf), size_t(buffer.len)));
  }
  template <class View = std::string_view> std::vector<View> of_each(nb::handle objects) {
    std::vector<View> all;
    for (const nb::handle object : objects) all.push_back(of<View>(object));
    return all;
  }

 private:
  std::deque<Py_buffer> buffers_;
};

// Calls without the GIL. The arguments are made first, with it.
template <class Call, class... Arguments> auto released(Call call, Arguments... arguments) {
  return without_gil([&] { return call(arguments...); });
}

nb::bytes add(SequenceIndex& index, const PackedBlock& block, size_t begin, nb::bytes members) {
  try {
    return to_bytes(without_gil([&, own = view(members)] { return index.add(block, begin, own); }));
  } catch (const std::system_error& error) {
    errno = error.code().value();
    PyErr_SetFromErrno(PyExc_OSError);
    throw nb::python_error();
  }
}

nb::dict arrays(const SequenceIndex& index) {
  const input::Copies copies = without_gil([&] { return index.copies(); });
  nb::dict sections;
  sections["starts"] = to_bytes(index.starts());
  sections["copy_starts"] = to_bytes(copies.starts);
  sections["positions"] = to_bytes(copies.positions);
  sections["members"] = to_bytes(copies.members);
  sections["sequence_ids"] = to_bytes(index.sequence_ids());
  sections["label_starts"] = to_bytes(index.label_starts());
  return sections;
}

std::shared_ptr<Segment> segment_of(nb::list packed, nb::list labels, uint32_t first_position) {
  Views views;
  const auto texts = views.of_each(labels);
  std::vector<const PackedBlock*> blocks;
  for (const nb::handle block : packed) blocks.push_back(&nb::cast<const PackedBlock&>(block));
  return without_gil([&] {
    size_t size = 0;
    for (const std::string_view text : texts) size += text.size();
    std::string joined;
    joined.reserve(size);
    for (const std::string_view text : texts) joined += text;
    return Segment::of_blocks(blocks, std::move(joined), first_position);
  });
}

void bind_names(nb::module_& m) {
  m.def("key_hash", [](nb::bytes key) { return storage::key_hash(view(key)); });
  m.def("keys_of", [](nb::bytes label) {
    nb::list keys;
    for (const std::string_view key : storage::keys_of(view(label))) keys.append(to_bytes(key));
    return keys;
  });
  m.def("index_names", [](nb::handle labels) {
    Views views;
    const auto index =
        released([](const auto& all) { return storage::NameIndex(all); }, views.of_each(labels));
    return nb::make_tuple(to_bytes(index.hashes), to_bytes(index.keys), index.repeated);
  });
  m.def("new_names", [](nb::handle earlier, nb::handle added, uint32_t part, uint32_t parts) {
    Views views;
    const auto found = released(storage::new_names, views.of_each<Array<uint64_t>>(earlier),
                                views.of_each<Array<uint64_t>>(added), part, parts);
    return std::pair(found.count, found.repeated);
  });
}

void bind_entries(nb::module_& m) {
  using Numbers32 = Array<uint32_t>;
  m.def("unpack_entries", [](nb::handle residues, nb::handle starts, nb::handle ids) {
    Views views;
    const auto all = released(storage::unpack_entries, views.of(residues),
                              views.of<Array<uint64_t>>(starts), views.of<Numbers32>(ids));
    return nb::make_tuple(to_bytes(all.residues), to_bytes(all.lengths));
  });
  m.def("members_by_position", [](nb::handle positions, nb::handle members, unsigned shift) {
    Views views;
    return to_bytes(released(storage::members_by_position, views.of<Numbers32>(positions),
                             views.of<Numbers32>(members), shift));
  });
  m.def("fasta_text", [](nb::bytes letters, nb::bytes lengths, nb::bytes labels) {
    return to_bytes(
        released(storage::fasta_text, view(letters), Numbers32(view(lengths)), view(labels)));
  });
  m.def("taxa_of_labels", [](nb::handle labels) {
    Views views;
    return to_bytes(released(storage::taxa_in, views.of(labels)));
  });
  m.def("mask_of_taxa", [](nb::handle columns, nb::handle wanted) {
    Views views;
    return to_bytes(released(storage::mask_of_taxa, views.of_each<Numbers32>(columns),
                             views.of<Numbers32>(wanted)));
  });
}

}  // namespace

void bind_storage(nb::module_& m) {
  nb::class_<PackedBlock>(m, "PackedBlock")
      .def("__init__",
           [](PackedBlock* self, nb::bytes residues, nb::bytes lengths, nb::bytes labels) {
             released([self](auto... views) { new (self) PackedBlock(views...); }, view(residues),
                      view(lengths), view(labels));
           })
      .def_prop_ro("label_starts",
                   [](const PackedBlock& self) { return to_bytes(self.label_starts()); });
  nb::class_<SequenceIndex>(m, "SequenceIndex")
      .def(nb::init<int, uint64_t>())
      .def("add", &add)
      .def("arrays", &arrays);
  nb::class_<SubsetHandle>(m, "Subset")
      .def("__init__",
           [](SubsetHandle* self, nb::bytes mask) {
             new (self) SubsetHandle{std::make_shared<Subset>(view(mask))};
           })
      .def_prop_ro("size", [](const SubsetHandle& self) { return self.subset->size(); })
      .def("restrict",
           [](const SubsetHandle& self, Settings& settings) { settings.subset = self.subset; });
  m.def("segment_of", &segment_of);
  bind_names(m);
  bind_entries(m);
}

}  // namespace hive
