#include "output/alignment.h"

#include "alphabet.h"
#include "output/cells.h"

namespace hive::output {
namespace {

constexpr int32_t kMostNodes = 1 << 24;
constexpr uint32_t kNoLetter = 1 << 26;

uint32_t letter_bit(char c) { return c >= 'A' && c <= 'Z' ? 1u << (c - 'A') : kNoLetter; }

// What HMMER takes each mark of a posterior line to stand for.
const std::array<float, 256> kPosteriors = [] {
  std::array<float, 256> all = {};
  for (int digit = 1; digit < 10; ++digit) all['0' + digit] = float(digit / 10.0);
  all['0'] = 0.01f, all['*'] = 1;
  return all;
}();

char posterior_mark(float p) { return p + 0.05 >= 1 ? '*' : char('0' + int((p + 0.05) * 10)); }

}  // namespace

Alignment::Alignment(const Found& found, size_t slices, bool qualify)
    : found_(found), qualify_(qualify), parts_(slices + 1) {}

void Alignment::add_query(std::string_view text, std::string_view residues) {
  if (residues.empty()) return;
  require_codes(residues);
  const Label label(text);
  for (const char code : residues) query_letters_ += kLetters[size_t(code)];
  parts_[0].push_back({std::string(label.name), label.accession, label.description, query_letters_,
                       std::string_view(), 1, int32_t(residues.size()), std::vector<Insert>()});
  has_query = true;
}

void Alignment::add_slice(size_t index, std::string_view records) {
  std::vector<Node> nodes;
  for (HitRecord hit; hit.read(records);) {
    for (const DomainRecord& d : hit.domains) {
      if (!hit.included() || !d.is_included) continue;
      require_sound(d.N > 0 && d.model[0] != '.' && !d.ppline.empty());
      require_sound(0 < d.hmmfrom && d.hmmfrom <= d.hmmto && d.hmmto <= d.M && d.M < kMostNodes);
      nodes.resize(std::max(nodes.size(), size_t(d.M) + 1));
      Row& row = parts_[index + 1].emplace_back();
      row.name = qualify_ ? found_.target_name(d.sqname, hit.seqidx) : std::string(d.sqname);
      put_whole(row.name += '/', d.sqfrom), put_whole(row.name += '-', d.sqto);
      row.accession = d.sqacc, row.description = d.sqdesc.empty() ? d.sqname : d.sqdesc;
      row.letters = d.aseq, row.posteriors = d.ppline, row.from = d.hmmfrom, row.to = d.hmmto;
      int32_t k = d.hmmfrom - 1;
      for (size_t i = 0; i < d.model.size(); ++i) {
        if (d.model[i] == '.') {
          if (d.model[i - 1] != '.') row.inserts.push_back({k, 0});
          nodes[k].insert = std::max(nodes[k].insert, ++row.inserts.back().length);
          continue;
        }
        require_sound(k++ < d.hmmto);
        if (d.aseq[i] == '-') continue;
        nodes[k].letters |= letter_bit(d.aseq[i]);
        nodes[k].posterior += kPosteriors[uint8_t(d.ppline[i])], ++nodes[k].residues;
      }
      require_sound(k == d.hmmto);
    }
  }
  const std::lock_guard lock(mutex_);
  nodes_.resize(std::max(nodes_.size(), nodes.size()));
  for (size_t k = 0; k < nodes.size(); ++k) {
    nodes_[k].insert = std::max(nodes_[k].insert, nodes[k].insert);
    nodes_[k].letters |= nodes[k].letters;
    nodes_[k].posterior += nodes[k].posterior, nodes_[k].residues += nodes[k].residues;
  }
}

void Alignment::lay_out() {
  for (const std::vector<Row>& part : parts_) {
    for (const Row& row : part) {
      rows.push_back(&row), longest_name = std::max(longest_name, row.name.size());
      has_accessions |= !row.accession.empty(), has_descriptions |= !row.description.empty();
    }
  }
  if (has_query && nodes_.empty()) nodes_.resize(query_letters_.size() + 1);
  if (has_query && nodes_.size() != query_letters_.size() + 1)
    throw std::invalid_argument("the query and its hits differ in length");
  starts_.assign(1, 0);
  for (size_t k = 1; k < nodes_.size(); ++k) {
    const Node& node = nodes_[k];
    const uint32_t letters = node.letters | (has_query ? letter_bit(query_letters_[k - 1]) : 0);
    const bool conserved = node.residues + has_query == rows.size() && letters < kNoLetter &&
                           !(letters & (letters - 1));
    const float mean = float(node.posterior / double(std::max<uint64_t>(node.residues, 1)));
    starts_.push_back(gaps_.size());
    (gaps_ += '-').append(node.insert, '.'), (reference += 'x').append(node.insert, '.');
    (mean_posteriors += node.residues ? posterior_mark(mean) : '.').append(node.insert, '.');
    (conservation += conserved ? '*' : ' ').append(node.insert, ' ');
  }
  starts_.push_back(columns = gaps_.size());
}

void Alignment::put_letters(std::string& out, const Row& row, size_t begin, size_t end) const {
  out.append(gaps_, begin, end - begin), put(out, row, true, begin, end);
}

void Alignment::put_posteriors(std::string& out, const Row& row, size_t begin, size_t end) const {
  out.append(end - begin, '.'), put(out, row, false, begin, end);
}

// Writes over the gaps that end `out`.
void Alignment::put(std::string& out, const Row& row, bool letters, size_t begin,
                    size_t end) const {
  char* const window = out.data() + out.size() - (end - begin);
  const char* const line = (letters ? row.letters : row.posteriors).data();
  const size_t* const starts = starts_.data();
  const size_t width = end - begin;
  const auto place = [=](size_t column, char mark) {
    if (column - begin < width) window[column - begin] = mark;
  };
  const auto node_at = [&](size_t column) {
    return int32_t(std::upper_bound(starts_.begin(), starts_.end(), column) - starts_.begin()) - 1;
  };
  int32_t k = std::max(row.from, node_at(begin));
  const int32_t last = std::min(row.to, node_at(end - 1));
  auto insert = row.inserts.begin();
  size_t at = size_t(k - row.from);
  for (; insert != row.inserts.end() && insert->node < k; ++insert) at += size_t(insert->length);
  while (k <= last) {
    const bool inserts = insert != row.inserts.end() && insert->node <= last;
    for (const int32_t stop = inserts ? insert->node : last; k <= stop;)
      place(starts[k++], line[at++]);
    if (!inserts) break;
    // Half of an insert's residues keep to the node before it, and the rest to the node after.
    const std::string_view inserted = row.letters.substr(at, size_t((insert++)->length));
    const auto is_residue = [](char c) { return c != '*' && c != '~'; };
    const size_t left = size_t(std::count_if(inserted.begin(), inserted.end(), is_residue)) / 2;
    for (size_t i = 0; i < inserted.size(); ++i, ++at) {
      // A '.' of the input shows as '-'. In an insert, where HMMER aborts, it becomes x.
      place(i < left ? starts[k - 1] + 1 + i : starts[k] - inserted.size() + i,
            letters && line[at] == '-' ? 'x' : line[at]);
    }
  }
}

bool Alignment::repeats_names(size_t length) const {
  const auto name = [&](size_t row) { return std::string_view(rows[row]->name).substr(0, length); };
  std::vector<std::pair<size_t, size_t>> table(2 * rows.size());  // a hash, and its row from 1
  for (size_t row = 0; row < rows.size(); ++row) {
    const size_t hash = std::hash<std::string_view>()(name(row));
    size_t slot = hash % table.size();
    for (; table[slot].second; slot = (slot + 1) % table.size())
      if (table[slot].first == hash && name(table[slot].second - 1) == name(row)) return true;
    table[slot] = {hash, row + 1};
  }
  return false;
}

}  // namespace hive::output
