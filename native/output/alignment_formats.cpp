// Multiple alignments in the layouts that Easel gives them, and as A3M.
#include "output/alignment.h"
#include "output/cells.h"
#include "output/jackhmmer.h"

namespace hive::output {
namespace {

constexpr size_t kPageBytes = 1 << 19, kLineColumns = 60, kStockholmColumns = 200;

template <class Change> void change_from(std::string& out, size_t start, Change change) {
  std::transform(out.begin() + long(start), out.end(), out.begin() + long(start), change);
}
char capital(char c) { return c == '.' ? '-' : c >= 'a' && c <= 'z' ? char(c - 'a' + 'A') : c; }

// Text in blocks, each of which goes over all the rows. A page is some rows of one block.
// A round of an iterative search opens its alignment with the first round's query.
class AlignmentSheet : public Sheet {
 public:
  using Row = Alignment::Row;
  explicit AlignmentSheet(const Found& found, bool qualify = true)
      : Sheet(found), a_(this->found, slices, qualify) {}

  void survey(size_t index) override { a_.add_slice(index, slice(index)); }
  size_t plan() override {
    if (found.round) a_.add_query(found.round->first_label, found.round->first_residues);
    a_.lay_out();
    if (a_.rows.empty()) return 0;
    prepare();
    page_rows_ = kPageBytes / (2 * (std::min(step_, a_.columns) + a_.longest_name) + 64) + 1;
    block_pages_ = divide_up(a_.rows.size(), page_rows_);
    return block_pages_ * (notes_ + divide_up(a_.columns, step_));
  }
  void write(size_t page, std::string& out) const override {
    const size_t block = page / block_pages_, first = page % block_pages_ * page_rows_;
    const size_t stop = std::min(first + page_rows_, a_.rows.size());
    const size_t begin = block < notes_ ? 0 : (block - notes_) * step_;
    const Block b = {block, begin, std::min(begin + step_, a_.columns)};
    if (!first) open(out, b);
    for (size_t index = first; index < stop; ++index) put_row(out, b, index, *a_.rows[index]);
    if (stop == a_.rows.size()) close(out, b);
  }

 protected:
  struct Block {
    size_t index, begin, end;
  };
  virtual void prepare() {}
  virtual void open(std::string&, const Block&) const {}
  virtual void put_row(std::string& out, const Block&, size_t index, const Row& row) const = 0;
  virtual void close(std::string&, const Block&) const {}

  // Where names would repeat, each gets its row's number in front.
  void number_if(bool due) { digits_ = due ? std::to_string(a_.rows.size()).size() : 0; }
  size_t name_width() const { return a_.longest_name + digits_ + bool(digits_); }
  void put_name(std::string& out, size_t index, size_t width) const {
    const size_t start = out.size();
    if (digits_) {
      const std::string number = std::to_string(index);
      (out.append(digits_ - number.size(), '0') += number) += '|';
    }
    pad(out += a_.rows[index]->name, start, width);
  }
  void put_description(std::string& out, size_t index) const {
    (out += index || !a_.has_query ? " [subseq from] " : " ") += a_.rows[index]->description;
  }
  void put_fasta_header(std::string& out, size_t index, const Row& row) const {
    (out += '>') += row.name;
    if (!row.accession.empty()) (out += ' ') += row.accession;
    if (!row.description.empty()) put_description(out, index);
    out += '\n';
  }

  Alignment a_;
  size_t step_ = kLineColumns;  // columns in a block
  size_t notes_ = 0;            // blocks before those with columns
  size_t digits_ = 0;

 private:
  size_t page_rows_ = 0, block_pages_ = 0;
};

template <bool kOneBlock> class Stockholm : public AlignmentSheet {
 public:
  explicit Stockholm(const Found& found) : AlignmentSheet(found, false) {}

 private:
  void prepare() override {
    number_if(a_.repeats_names());
    step_ = kOneBlock ? a_.columns : kStockholmColumns;
    notes_ = a_.has_accessions + a_.has_descriptions;
    has_posteriors_ = a_.rows.size() > a_.has_query;
    margin_ = has_posteriors_ ? std::max<size_t>(name_width() + 9, 13)
                              : std::max<size_t>(name_width() + 1, 8);
  }

  void open(std::string& out, const Block& block) const override {
    if (block.index) return void(out += '\n');
    const auto& round = found.round;
    const std::string own = round ? round_label(round->first_label, round->number) : "";
    const Label label(round ? own : found.label);
    out += "# STOCKHOLM 1.0\n";
    if (digits_)
      out += "# WARNING: seq names have been made unique by adding a prefix of \"<seq#>|\"\n";
    ((out += "#=GF ID ") += label.name) += '\n';
    if (!label.accession.empty()) ((out += "#=GF AC ") += label.accession) += '\n';
    if (!label.description.empty()) ((out += "#=GF DE ") += label.description) += '\n';
    ((out += "#=GF AU ") += round ? "jackhmmer" : found.program()) += " (HMMER 3.4)\n\n";
  }

  void put_row(std::string& out, const Block& block, size_t index, const Row& row) const override {
    if (block.index < notes_) {
      const bool accessions = a_.has_accessions && !block.index;
      if ((accessions ? row.accession : row.description).empty()) return;
      put_name(out += "#=GS ", index, name_width());
      accessions ? void((out += " AC ") += row.accession) : put_description(out += " DE", index);
      return void(out += '\n');
    }
    put_name(out, index, margin_);
    size_t start = out.size();
    a_.put_letters(out, row, block.begin, block.end);
    if (found.round) change_from(out, start, capital);  // jackhmmer's is digital
    start = (out += '\n').size();
    if (row.posteriors.empty()) return;
    put_name(out += "#=GR ", index, name_width());
    pad(out += " PP", start, margin_);
    a_.put_posteriors(out, row, block.begin, block.end), out += '\n';
  }

  void close(std::string& out, const Block& block) const override {
    if (block.index < notes_) return;
    const auto put_marks = [&](const char* tag, const std::string& marks) {
      const size_t start = out.size();
      pad(out += tag, start, margin_);
      out.append(marks, block.begin, block.end - block.begin) += '\n';
    };
    if (has_posteriors_) put_marks("#=GC PP_cons", a_.mean_posteriors);
    put_marks("#=GC RF", a_.reference);
    if (block.end == a_.columns) out += "//\n";
  }

  size_t margin_ = 0;
  bool has_posteriors_ = false;
};

class AlignedFasta : public AlignmentSheet {
  using AlignmentSheet::AlignmentSheet;
  void prepare() override { step_ = a_.columns; }
  void put_row(std::string& out, const Block&, size_t index, const Row& row) const override {
    put_fasta_header(out, index, row);
    std::string letters;
    a_.put_letters(letters, row, 0, a_.columns);
    for (size_t at = 0; at < letters.size(); at += kLineColumns)
      out.append(letters, at, kLineColumns) += '\n';
  }
};

// Without the dots, and without O, which its readers take for a mark of their own.
class A3m : public AlignmentSheet {
  using AlignmentSheet::AlignmentSheet;
  size_t plan() override {
    if (!found.round && found.is_sequence && !found.scan())
      a_.add_query(found.label, found.residues);
    return AlignmentSheet::plan();
  }
  void prepare() override { step_ = a_.columns; }
  void put_row(std::string& out, const Block&, size_t index, const Row& row) const override {
    put_fasta_header(out, index, row);
    size_t kept = out.size();
    a_.put_letters(out, row, 0, a_.columns);
    const std::string_view letters = std::string_view(out).substr(kept);
    for (size_t column = 0; column < letters.size(); ++column) {
      const char c = letters[column];
      const bool is_letter = uint8_t((c | 0x20) - 'a') < 26;
      if (is_letter || a_.reference[column] == 'x')
        out[kept++] = !is_letter ? '-' : c == 'O' ? 'X' : c;
    }
    out.resize(kept), out += '\n';
  }
};

class Clustal : public AlignmentSheet {
  using AlignmentSheet::AlignmentSheet;
  void prepare() override { number_if(a_.repeats_names()); }
  void open(std::string& out, const Block& block) const override {
    out += block.index ? "\n" : "CLUSTAL 2.1 multiple sequence alignment\n\n";
  }
  void put_row(std::string& out, const Block& block, size_t index, const Row& row) const override {
    put_name(out, index, name_width() + 1);
    a_.put_letters(out, row, block.begin, block.end), out += '\n';
  }
  void close(std::string& out, const Block& block) const override {
    out.append(name_width() + 1, ' ');
    out.append(a_.conservation, block.begin, block.end - block.begin) += '\n';
  }
};

class PsiBlast : public AlignmentSheet {
  using AlignmentSheet::AlignmentSheet;
  void prepare() override { number_if(a_.repeats_names()); }
  void open(std::string& out, const Block& block) const override {
    out.append(block.index > 0, '\n');
  }
  void put_row(std::string& out, const Block& block, size_t index, const Row& row) const override {
    put_name(out, index, name_width() + 2);
    const size_t start = out.size();
    a_.put_letters(out, row, block.begin, block.end);
    change_from(out, start, [](char c) { return c == '.' || c == '*' || c == '~' ? '-' : c; });
    out += '\n';
  }
};

class Phylip : public AlignmentSheet {
  using AlignmentSheet::AlignmentSheet;
  static constexpr size_t kNameBytes = 10;
  void prepare() override { number_if(a_.repeats_names(kNameBytes)); }
  void open(std::string& out, const Block& block) const override {
    if (!block.index) out += " " + std::to_string(a_.rows.size()) + " " + std::to_string(a_.columns);
    out += '\n';
  }
  void put_row(std::string& out, const Block& block, size_t index, const Row& row) const override {
    if (const size_t start = out.size(); !block.index)
      put_name(out, index, kNameBytes), out.resize(start + kNameBytes), out += ' ';
    const size_t start = out.size();
    a_.put_letters(out, row, block.begin, block.end);
    change_from(out, start, [](char c) { return c == '~' ? '?' : capital(c); });
    out += '\n';
  }
};

template <class Kind> class Alignments : public Format {
  std::unique_ptr<Sheet> sheet(const Found& found) override {
    return std::make_unique<Kind>(found);
  }
};

template <class Kind> Format* make(const Layout&) { return new Alignments<Kind>; }

const Known kKinds[] = {{"stockholm", make<Stockholm<false>>},
                        {"pfam", make<Stockholm<true>>},
                        {"afa", make<AlignedFasta>},
                        {"a3m", make<A3m>},
                        {"clustal", make<Clustal>},
                        {"psiblast", make<PsiBlast>},
                        {"phylip", make<Phylip>}};

}  // namespace
}  // namespace hive::output
