"""What an iterative search says of its rounds, on standard error."""

from collections.abc import Iterable

from hmmhive.cli import common
from hmmhive.engine.iteration import Round, Turn
from hmmhive.output.tables import one_line


class RoundNews:
    def __init__(self) -> None:
        self._ended = self._converged = 0

    def tell(self, turns: Iterable[Turn]) -> None:
        lines: list[str] = []
        for _, found in turns:
            if isinstance(found, Round):
                counts = (found.result.statistics.included, len(found.gained), len(found.lost))
                news = _news(found.number, *counts, found.converged, found.last)
                names = [one_line(found.query.name)]
                self._ended += found.last
                self._converged += found.converged
            else:
                names, news = found.query_names(), _news(1, 0, 0, 0, True, True)
                self._ended += len(names)
                self._converged += len(names)
            lines += map(news.format, names)
        common.say("\n".join(lines))

    def sum_up(self) -> None:
        if self._ended > 1:
            common.say(f"{self._converged:,} of {self._ended:,} queries converged.")


def _news(number: int, included: int, gained: int, lost: int, converged: bool, last: bool) -> str:
    """With {0} for the query's name."""
    news = f"{{0}}, round {number}: {included:,} included, {gained:,} new"
    news += f", {lost:,} lost" if lost else ""
    rounds = f"{number} round{'s' * (number > 1)}"
    if converged:
        return f"{news}\n{{0}} converged after {rounds}."
    if last:
        return f"{news}\n{{0}} did not converge in {rounds}. Raise --iterations to go on."
    return news
