#include "run/cards.h"

#include <fcntl.h>
#include <pwd.h>
#include <strings.h>
#include <sys/file.h>

#include <climits>
#include <cstring>
#include <utility>

namespace hive {
namespace {

constexpr char kFormat[] = "card 2 of hmmhive " HMMHIVE_VERSION;
constexpr size_t kSlots = 4096, kSlotsWithData = 64, kAlignment = 64;

std::string variable(const char* name) { return getenv(name) ? getenv(name) : ""; }

uint64_t digest(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

std::string resolved(const std::string& path) {
  const size_t name = path.rfind('/') + 1;  // the file may exist only in its pressed form
  char folder[PATH_MAX];
  if (!realpath(name ? path.substr(0, name).c_str() : ".", folder)) return path;
  return folder + ("/" + path.substr(name));
}

// What was verified in memory may not have reached the disk when the machine stopped.
std::string boot_id() {
  char id[36] = {};
  const Descriptor file{open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC)};
  return {id, size_t(std::max<ssize_t>(0, read(file.fd, id, sizeof id)))};
}

std::string slot(const std::string& key, bool with_data) {
  return cache_folder() + (with_data ? "/cards/p" : "/cards/c") +
         std::to_string(digest(key) % (with_data ? kSlotsWithData : kSlots));
}

void put(std::string& out, uint64_t number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}
void put(std::string& out, std::string_view text) { put(out, text.size()), out += text; }

// Past the end it throws std::out_of_range.
struct Reader {
  uint64_t number() {
    uint64_t value = 0;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  std::string text() { return std::string(take(number())); }
  std::string_view take(size_t size) {
    return std::exchange(rest, rest.substr(size)).substr(0, size);
  }
  std::string_view rest;
};

std::optional<Card> read_card(const std::string& file, const std::string& key) try {
  const auto whole = map_file(file);
  if (!whole) return std::nullopt;
  Reader in{*whole};
  const uint64_t checksum = in.number();
  const std::string_view checked = in.rest;
  if (in.text() != key || digest(checked) != checksum) return std::nullopt;
  Card card{in.number(), in.number() != 0, std::vector<Card::Piece>(in.number())};
  card.source = in.text();
  std::string stamped;  // the pieces of one file come together
  for (Card::Piece& piece : card.pieces) {
    piece.path = in.text(), piece.stamp = in.text();
    const bool is_new = std::exchange(stamped, piece.path) != piece.path;
    if (is_new && !piece.path.empty() && file_stamp(piece.path) != piece.stamp) return std::nullopt;
    for (uint64_t left = in.number(); left; --left) {
      auto& [offset, length] = piece.sections[in.text()];
      offset = in.number(), length = in.number();
    }
  }
  in.take(-(whole->size() - in.rest.size()) % kAlignment);
  card.data = {new std::string_view(in.rest), [whole](auto* view) { delete view; }};
  return card;
} catch (const std::out_of_range&) {
  return std::nullopt;
}

}  // namespace

std::string cache_folder() {
  const std::string named = variable("HMMHIVE_CACHE");
  for (const char* off : {"off", "0", "no", "false"})
    if (!strcasecmp(named.c_str(), off)) return "";
  if (!named.empty()) return named;
  if (!variable("XDG_CACHE_HOME").empty()) return variable("XDG_CACHE_HOME") + "/hmmhive/plain";
  const passwd* user = variable("HOME").empty() ? getpwuid(getuid()) : nullptr;
  const std::string home = user ? user->pw_dir : variable("HOME");
  return home.empty() ? "" : home + "/.cache/hmmhive/plain";
}

std::optional<Card> Card::find(const std::string& path) {
  const std::string name = resolved(path), stamp = file_stamp(path);
  if (cache_folder().empty() || stamp.empty()) return std::nullopt;
  if (access(path.c_str(), R_OK) && errno != ENOENT) return std::nullopt;
  const std::string key = kFormat + boot_id() + stamp + name;
  std::optional<Card> card = read_card(slot(name, false), key);
  return card ? card : read_card(slot(name, true), key);
}

void Card::keep(const std::string& path, const std::string& stamp) const {
  if (cache_folder().empty() || stamp.empty() || stamp != file_stamp(path)) return;
  if (data && data->size() > kMaxCardBytes) return;
  const std::string name = resolved(path);
  std::string out(sizeof(uint64_t), '\0');
  put(out, kFormat + boot_id() + stamp + name);
  put(out, letters), put(out, repeats_names), put(out, pieces.size()), put(out, source);
  for (const Piece& piece : pieces) {
    if (!piece.path.empty() && piece.stamp.empty()) return;
    put(out, piece.path), put(out, piece.stamp), put(out, piece.sections.size());
    for (const auto& [section, extent] : piece.sections)
      put(out, section), put(out, extent.first), put(out, extent.second);
  }
  out.append(-out.size() % kAlignment, '\0');
  if (data) out += *data;
  const uint64_t checksum = digest(std::string_view(out).substr(sizeof checksum));
  std::memcpy(out.data(), &checksum, sizeof checksum);

  // Of many who would write one card at once, all but one go on without.
  const std::string file = slot(name, bool(data)), partial = file + ".partial";
  for (size_t end = 0; (end = file.find('/', end + 1)) != file.npos;)
    mkdir(file.substr(0, end).c_str(), 0700);
  const Descriptor writing{
      open(partial.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)};
  struct stat held, named;
  if (flock(writing.fd, LOCK_EX | LOCK_NB) || fstat(writing.fd, &held) ||
      stat(partial.c_str(), &named) || held.st_ino != named.st_ino)
    return;
  const bool written = !ftruncate(writing.fd, 0) && write_all(writing.fd, out);
  written ? rename(partial.c_str(), file.c_str()) : unlink(partial.c_str());
}

std::vector<std::shared_ptr<const Segment>> Card::segments() {
  std::vector<std::shared_ptr<const Segment>> all;
  uint32_t position = 0;
  std::map<std::string, std::shared_ptr<const std::string_view>> files = {{"", data}};
  for (const Piece& piece : pieces) {
    if (piece.sections.empty()) continue;
    auto& bytes = files[piece.path];
    if (!bytes && (!(bytes = map_file(piece.path)) || file_stamp(piece.path) != piece.stamp))
      throw std::invalid_argument("the database has changed");
    if (!database && !piece.path.empty()) database = bytes;
    Segment::Sections sections;
    for (const auto& [name, extent] : piece.sections)
      sections[name] = bytes->substr(extent.first, extent.second);
    all.push_back(std::make_shared<Segment>(sections, bytes, position, 0, Checking::kLater));
    position += uint32_t(all.back()->labels.size());
  }
  return all;
}

}  // namespace hive
