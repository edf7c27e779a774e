// A format turns each result into a sheet, whose pages any threads can write in any order.
#pragma once

#include <functional>

#include "output/found.h"
#include "output/hits.h"
#include "run/text.h"

namespace hive::output {

inline constexpr size_t kSliceBytes = 1 << 18;  // of records, in one task

class Sheet {
 public:
  explicit Sheet(const Found& found)
      : found(found), slices(found.records.size() / kSliceBytes + 1) {}
  virtual ~Sheet() = default;

  // First, for each slice and on any threads at once: what the layout depends on.
  virtual void survey(size_t /*slice*/) {}
  // Then once: the number of pages.
  virtual size_t plan() { return slices; }
  virtual void write(size_t page, std::string& out) const = 0;

  const Found found;
  const size_t slices;

 protected:
  // The records of some whole hits; perhaps of none.
  std::string_view slice(size_t index) const;
  template <class Visit> void for_each_hit(size_t index, Visit visit) const {
    HitRecord hit;
    for (std::string_view rest = slice(index); hit.read(rest);) visit(std::as_const(hit));
  }
};

class Format {
 public:
  virtual ~Format() = default;
  virtual std::string opening() const { return {}; }
  // Called for each result in turn, so it must be quick. Null if there is nothing to write.
  virtual std::unique_ptr<Sheet> sheet(const Found& found) = 0;
  // Whether a sheet has one search space, so that --per-source gives each file its own.
  virtual bool by_source() const { return false; }
  // What says that the output is complete.
  virtual std::string closing() const { return {}; }
};

// Each format reads what concerns it.
struct Layout {
  Invocation invocation;
  std::vector<std::string> columns = {};  // none for the usual ones
  size_t width = 0;                       // of the terminal
};

// A constant of this type makes a format known by the name that output/formats.py gives it.
struct Known {
  using Maker = std::function<Format*(const Layout&)>;
  Known(const char* name, Maker make);
};

std::unique_ptr<Format> make_format(const std::string& name, const Layout& layout);

// For standard output, where none is asked for.
inline const char* usual_format(bool is_terminal) { return is_terminal ? "table" : "tsv"; }

}  // namespace hive::output
