"""Results in Python: by name, as tables, and on display."""

import hmmhive
from support.samples import EXAMPLES


def test_a_name_or_accession_is_in_its_result():
    result = max(hmmhive.search(EXAMPLES / "queries.fa", EXAMPLES / "domains.hmm"), key=len)
    hit = result[0]
    assert hit.accession and hit.name in result and hit.accession in result and hit in result
    assert not any(item in result for item in (hit.name[:-1], "", None, 0))
