// libhmmer, from PyHMMER's wheel. Only this folder uses it.
//
// Under PyHMMER its exception handler returns instead of aborting, so every status is checked.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>

extern "C" {
#include <hmmer.h>
}

namespace hive {

template <auto Destroy> struct Destroyer {
  template <class T> void operator()(T* object) const { Destroy(object); }
};
template <class T, auto Destroy> using Owned = std::unique_ptr<T, Destroyer<Destroy>>;
using OwnedHmm = Owned<P7_HMM, p7_hmm_Destroy>;

template <class T> T* allocated(T* object) {
  if (!object) throw std::bad_alloc();
  return object;
}

inline void check(int status, const std::string& problem) {
  if (status == eslEMEM) throw std::bad_alloc();
  if (status != eslOK) throw std::invalid_argument(problem);
}

// Shared by all threads, and never changed.
inline const P7_BG* background() {
  static const P7_BG* shared = allocated(p7_bg_Create(allocated(esl_alphabet_Create(eslAMINO))));
  return shared;
}

// What `write` prints to the file that it is given. It returns a status.
template <class Write> std::string printed(Write write) {
  char* data = nullptr;
  size_t size = 0;
  FILE* file = allocated(open_memstream(&data, &size));
  const int status = write(file);
  const bool closed = std::fclose(file) == 0;
  const Owned<char, std::free> owned(data);
  check(closed && status != eslEWRITE ? status : eslEMEM, "libhmmer could not write this");
  return {data, size};
}

}  // namespace hive
