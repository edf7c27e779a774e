#include "alignment_error.h"

#include <algorithm>

#include "library.h"

extern "C" {
#include <esl_msafile.h>
}

namespace hive {

std::int64_t alignment_error_line(const char* path, const char* format) {
  ESL_ALPHABET* amino = const_cast<ESL_ALPHABET*>(background()->abc);
  const int code = esl_msafile_EncodeFormat(std::string(format).data());
  ESL_MSAFILE* opened = nullptr;
  int status = esl_msafile_Open(&amino, path, nullptr, code, nullptr, &opened);
  const Owned<ESL_MSAFILE, esl_msafile_Close> file(opened);
  while (status == eslOK) {
    ESL_MSA* alignment = nullptr;
    status = esl_msafile_Read(opened, &alignment);
    if (status == eslOK) esl_msa_Destroy(alignment);
  }
  return status == eslEFORMAT && opened ? std::max<std::int64_t>(0, opened->linenumber) : 0;
}

}  // namespace hive
